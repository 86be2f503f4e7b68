#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "tests/fuzz/targets.hpp"

namespace cumix::fuzz {
namespace {

std::string contents(const std::filesystem::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

std::filesystem::path corpus(const char* name) {
  return std::filesystem::path(CUMIX_SOURCE_DIR) / "tests/fuzz/corpus" / name;
}

/// A seed that is refused leads the fuzzer nowhere, so each input's name says whether it should be.
void replay(const char* name, bool (*target)(std::string_view)) {
  int inputs = 0;
  for (const std::filesystem::path& path : std::filesystem::directory_iterator(corpus(name))) {
    SCOPED_TRACE(path.string());
    EXPECT_NO_THROW(EXPECT_EQ(target(contents(path)), !path.filename().string().starts_with("bad_")));
    ++inputs;
  }
  EXPECT_GT(inputs, 0);
}

TEST(Replay, Csv) { replay("csv", csv); }

TEST(Replay, Formula) { replay("formula", formula); }

TEST(Replay, Model) { replay("model", model); }

TEST(MutateJson, GivesModelsThatAreAcceptedAndOthersThatAreNot) {
  const std::string text = contents(corpus("model") / "experts.json");
  constexpr int trials = 100;
  int accepted = 0;
  for (int seed = 0; seed < trials; ++seed) {
    accepted += model(mutate_json(text, seed)) ? 1 : 0;
  }
  EXPECT_GT(accepted, trials / 10);
  EXPECT_LT(accepted, trials - trials / 10);
}

}  // namespace
}  // namespace cumix::fuzz
