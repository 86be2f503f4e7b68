// The limits of whole models and their files. A fuzzer's inputs are too short to reach them.

#include <gmock/gmock.h>

#include <sstream>

#include "host/model/model_file.hpp"
#include "host/model/specification.hpp"
#include "tests/refusal.hpp"

namespace cumix {
namespace {

using testing::HasSubstr;

std::string refusal_of_file(const std::string& text) {
  std::istringstream input(text);
  return refusal([&] { read_model(input, "m.json", {}); });
}

/// With these terms for the mean, and constants for the rest.
std::string refusal_of_size(int components, const Terms& terms) {
  return refusal(
      [&] { specify({.responses = {{"y ~ ."}}}, components).structure.set_design({.terms = {terms, {}, {}}}); });
}

TEST(Limits, Components) {
  EXPECT_EQ(refusal_of_size(1024, {}), "accepted");
  EXPECT_THAT(refusal_of_size(1025, {}), HasSubstr("from 1 to 1024"));
}

TEST(Limits, ComponentsTimesColumns) {
  const Terms terms{.columns = std::vector<int>(5000)};
  EXPECT_EQ(refusal_of_size(1000, terms), "accepted");
  EXPECT_THAT(refusal_of_size(1001, terms), HasSubstr("5005000 coefficients of columns, but the limit is 5000000"));
}

TEST(Limits, ComponentsTimesLevels) {
  const Terms terms{.indexed = {{.labels = std::vector<std::string>(50'000)}}};
  EXPECT_EQ(refusal_of_size(1000, terms), "accepted");
  EXPECT_THAT(refusal_of_size(1001, terms), HasSubstr("50050000 coefficients of levels, but the limit is 50000000"));
}

TEST(Limits, DepthOfJson) {
  EXPECT_THAT(refusal_of_file(std::string(16, '[')), HasSubstr("unexpected end of input"));
  EXPECT_THAT(refusal_of_file(std::string(17, '[')), HasSubstr("nested too deeply"));
}

TEST(Limits, MembersOfAJsonObject) {
  std::string text = "{";
  for (int member = 0; member < 200; ++member) {
    text += '"' + std::to_string(member) + "\": 0,";
  }
  EXPECT_THAT(refusal_of_file(text), HasSubstr("unexpected end of input"));
  EXPECT_THAT(refusal_of_file(text + "\"last\""), HasSubstr("more than 200 members"));
}

// A large factor gives the summary such a list. In quadratic time this would take many minutes.
TEST(Limits, ALongListOfObjectsIsReadQuickly) {
  std::string text = "[";
  for (int entry = 0; entry < 1'000'000; ++entry) {
    text += "{},";
  }
  EXPECT_THAT(refusal_of_file(text + "{}]"), HasSubstr("write one with cumix fit"));
}

}  // namespace
}  // namespace cumix
