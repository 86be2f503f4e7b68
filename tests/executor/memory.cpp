#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "tests/executor/executor.hpp"
#include "tests/executor/sanitizers.hpp"

// Each allocation is a mapping of its own, which the host cannot touch between waits. AddressSanitizer watches the
// margins on both sides.

namespace cumix::executor {
namespace {

/// cudaMalloc promises this alignment and no more.
constexpr std::size_t margin = 256;

struct Allocation {
  std::byte* mapping = nullptr;
  std::size_t mapped = 0;
  std::size_t bytes = 0;
  int device = 0;

  [[nodiscard]] std::byte* first() const { return mapping + margin; }
};

std::vector<Allocation> allocations;
int accesses = 0;

void protect(const Allocation& allocation) {
  mprotect(allocation.mapping, allocation.mapped, accesses > 0 ? PROT_READ | PROT_WRITE : PROT_NONE);
}

}  // namespace

void* allocate(int device, std::size_t bytes) {
  if (bytes > memory_bytes - allocated_bytes(device)) {
    return nullptr;
  }
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  const std::size_t mapped = (margin + bytes) / page * page + 2 * page;
  void* mapping = mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) {
    return nullptr;
  }
  const Allocation allocation{static_cast<std::byte*>(mapping), mapped, bytes, device};
  std::memset(mapping, 0xff, mapped);
  tell(__asan_poison_memory_region, mapping, mapped);
  tell(__asan_unpoison_memory_region, allocation.first(), bytes);
  protect(allocation);
  allocations.push_back(allocation);
  return allocation.first();
}

bool release(void* memory) {
  const auto found = std::ranges::find(allocations, memory, &Allocation::first);
  if (found == allocations.end()) {
    return false;
  }
  tell(__asan_unpoison_memory_region, found->mapping, found->mapped);
  munmap(found->mapping, found->mapped);
  allocations.erase(found);
  return true;
}

std::size_t allocated_bytes(int device) {
  std::size_t total = 0;
  for (const Allocation& allocation : allocations) {
    total += allocation.device == device ? allocation.bytes : 0;
  }
  return total;
}

int device_of(const void* first, std::size_t bytes) {
  const auto* begin = static_cast<const std::byte*>(first);
  for (const Allocation& allocation : allocations) {
    if (begin >= allocation.first() && begin + bytes <= allocation.first() + allocation.bytes) {
      return allocation.device;
    }
  }
  return -1;
}

DeviceAccess::DeviceAccess() {
  if (accesses++ == 0) {
    std::ranges::for_each(allocations, protect);
  }
}

DeviceAccess::~DeviceAccess() {
  if (--accesses == 0) {
    std::ranges::for_each(allocations, protect);
  }
}

}  // namespace cumix::executor
