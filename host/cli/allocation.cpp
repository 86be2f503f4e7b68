// Once rows are in scratch files, so is every large block that the command allocates: orders of groups, weights of
// folds and the like. A library has no say over these operators, but a program has.

#include <cstdint>
#include <cstdlib>
#include <new>

#include "kernels/rows/scratch.hpp"

void* operator new(std::size_t bytes) {
  if (bytes >= std::size_t{2} << 20 && cumix::is_out_of_core()) {
    return cumix::map_scratch(bytes);
  }
  void* const memory = std::malloc(bytes > 0 ? bytes : 1);
  if (memory == nullptr) {
    throw std::bad_alloc();
  }
  return memory;
}

void operator delete(void* memory) noexcept {
  const bool starts_page = reinterpret_cast<std::uintptr_t>(memory) % 4096 == 0;
  if (!starts_page || !cumix::release_scratch(memory)) {
    std::free(memory);
  }
}

void operator delete(void* memory, std::size_t /*bytes*/) noexcept { operator delete(memory); }
