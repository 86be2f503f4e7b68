// libFuzzer's entry point, for the target that CUMIX_FUZZ_TARGET names.

#include "tests/fuzz/targets.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  cumix::fuzz::CUMIX_FUZZ_TARGET({reinterpret_cast<const char*>(data), size});
  return 0;
}
