#include <gmock/gmock.h>
#include <unistd.h>

#include <filesystem>

#include "tests/api/hard_cases.hpp"
#include "tests/cuda/support.hpp"

namespace cumix::testing {
namespace {

using HardOnGpu = GpuTest;

// The search is the host's, and slow on the executor. So the GPU climbs from where a few steps on the CPU lead.
TEST_F(HardOnGpu, EachCaseReachesItsMaximum) {
  const std::filesystem::path start =
      std::filesystem::path(::testing::TempDir()) / ("start-" + std::to_string(getpid()) + ".json");
  if (!std::filesystem::exists(CUMIX_SOURCE_DIR "/tests/data/hard")) {
    GTEST_SKIP() << "the data is in the source tree";
  }
  for (const HardCase& own : hard_cases()) {
    Options options{{"cpu", 1}};
    options.tolerance = 0.05;
    fit(own.data(), own.description, options).save(start);
    options = {{"cuda", 1}};
    options.start_model = start;
    const Summary summary = fit(own.data(), own.description, options).summary();
    EXPECT_THAT(summary.device, ::testing::StartsWith("cuda"));
    own.expect_reached(summary);
  }
  std::filesystem::remove(start);
}

}  // namespace
}  // namespace cumix::testing
