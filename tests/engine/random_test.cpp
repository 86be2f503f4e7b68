#include "kernels/math/random.hpp"

#include <gtest/gtest.h>

namespace cumix {
namespace {

TEST(RandomKey, GivesThePublishedValuesOfPhilox) {
  EXPECT_EQ(RandomKey{}.bits(0), 0x6627e8d5'e169c58d);
  const RandomKey digits_of_pi{0x299f31d0'a4093822, Purpose{0x03707344}, 0x13198a2e};
  EXPECT_EQ(digits_of_pi.bits(0x85a308d3'243f6a88), 0xd16cfe09'94fdcceb);
}

}  // namespace
}  // namespace cumix
