// Has libFuzzer change the values of a JSON text, and only now and then its bytes.

#include <algorithm>

#include "tests/fuzz/targets.hpp"

// NOLINTBEGIN(readability-identifier-naming)
extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t capacity);

extern "C" [[gnu::visibility("default")]] std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                                                              std::size_t capacity, unsigned seed) {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  const std::string changed = cumix::fuzz::mutate_json(text, seed);
  if (seed % 16 == 0 || changed == text || changed.size() > capacity) {
    return LLVMFuzzerMutate(data, size, capacity);
  }
  std::ranges::copy(changed, data);
  return changed.size();
}
// NOLINTEND(readability-identifier-naming)
