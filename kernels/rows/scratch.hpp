#pragma once

#include <cstddef>
#include <vector>

// Memory for what grows with the rows. Past a share of the process's limit it comes from mapped scratch files, which
// have no names, so they go with the process however it ends. Where it comes from changes no result.

namespace cumix {

/// Lowers the limit while it lives. Without any, the limit is machine_memory().
class MemoryLimit {
 public:
  explicit MemoryLimit(std::size_t bytes);
  MemoryLimit(const MemoryLimit&) = delete;
  MemoryLimit& operator=(const MemoryLimit&) = delete;
  ~MemoryLimit();

 private:
  std::size_t bytes_;
};

/// That of the machine, or of the process's control group if that is less.
std::size_t machine_memory();

/// `alignment` is a power of two, up to a page. Throws Error if the disk is full.
void* allocate_rows(std::size_t bytes, std::size_t alignment);
void release_rows(void* memory, std::size_t bytes) noexcept;

/// Whether any rows are in scratch files.
bool is_out_of_core();

/// A scratch file of its own, whatever the limit. It starts at a page.
void* map_scratch(std::size_t bytes);
/// Returns false, and does nothing, unless the memory is in a scratch file.
bool release_scratch(void* memory) noexcept;

template <class T>
struct RowAllocator {
  using value_type = T;

  RowAllocator() = default;
  template <class U>
  RowAllocator(RowAllocator<U> /*other*/) {}

  T* allocate(std::size_t count) {
    return static_cast<T*>(allocate_rows(count * sizeof(T), alignof(std::max_align_t)));
  }
  void deallocate(T* memory, std::size_t count) noexcept { release_rows(memory, count * sizeof(T)); }
  bool operator==(const RowAllocator&) const = default;
};

template <class T>
using RowVector = std::vector<T, RowAllocator<T>>;

}  // namespace cumix
