// The executor must catch faults that are planted in the real fused kernel.

#include "tests/cuda/support.hpp"
#include "tests/executor/mutation.hpp"

namespace cumix::testing {
namespace {

/// The rows fill the store to its end, and give each warp several tiles.
void run_with(executor::Mutation mutation) {
  executor::mutation = mutation;
  expect_sums_of_cpu(Problem({repeated(4, "normal"), 1024, 16}), Precision::float32);
}

class Mutant : public ::testing::Test {
  void SetUp() override { ::testing::FLAGS_gtest_death_test_style = "threadsafe"; }
};

TEST_F(Mutant, PassesWithoutAFault) { run_with({}); }

#ifdef CUMIX_UNDER_thread

TEST_F(Mutant, EveryDeletedBarrierIsARace) {
  static_assert(CUMIX_FUSED_BARRIERS > 0);
  for (int barrier = 0; barrier < CUMIX_FUSED_BARRIERS; ++barrier) {
    EXPECT_DEATH(run_with({.deleted_barrier = barrier}), "ThreadSanitizer: data race") << "barrier " << barrier;
  }
}

#else

TEST_F(Mutant, AReadPastTheEndIsCaught) {
  EXPECT_DEATH(run_with({.extra_rows = 1}), "AddressSanitizer: use-after-poison.*READ of size 16");
}

#endif

}  // namespace
}  // namespace cumix::testing
