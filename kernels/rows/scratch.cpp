#include "kernels/rows/scratch.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <mutex>
#include <new>
#include <set>
#include <string>
#include <system_error>

#include "cumix/error.hpp"
#include "kernels/portable.hpp"

namespace cumix {
namespace {

constexpr std::size_t megabyte = std::size_t{1} << 20;
constexpr std::size_t huge_page = 2 * megabyte;
/// Small pieces share files of this size, since a process may have only so many mappings.
constexpr std::size_t shared_file_bytes = 64 * megabyte;
/// What a fit may need besides its rows.
constexpr std::size_t working_bytes = 100 * megabyte;

struct ScratchFile {
  std::size_t bytes = 0;
  std::size_t used = 0;
  std::size_t pieces = 0;
};

struct Registry {
  std::recursive_mutex mutex;  // A program's own operator delete may ask about the nodes of these containers.
  std::multiset<std::size_t> limits;
  std::map<std::byte*, ScratchFile> files;
  std::byte* open_file = nullptr;  ///< The one that takes small pieces.
};

/// Never destroyed, because memory may come back while the program ends.
Registry& registry() {
  static auto* const only = new Registry;
  return *only;
}

std::atomic<std::size_t> resident_bytes = 0;
std::atomic<std::size_t> file_count = 0;

/// Half of what is left, since a fit briefly has both the table and the design, and the allocator may keep either's.
bool fits_in_memory(const Registry& all, std::size_t bytes) {
  const std::size_t wanted = resident_bytes + bytes;
  if (all.limits.empty() && wanted < working_bytes) {
    return true;
  }
  const std::size_t limit = all.limits.empty() ? machine_memory() : *all.limits.begin();
  return 2 * wanted + working_bytes <= limit;
}

/// Its blocks are reserved now, so a full disk is an error here and not a signal later.
std::byte* map_new_file(std::size_t bytes) {
  const char* const variable = std::getenv("TMPDIR");
  const std::string folder = variable != nullptr && *variable != 0 ? variable : "/tmp";
  std::string name = folder + "/cumix-XXXXXX";
  const int file = mkostemp(name.data(), O_CLOEXEC);
  int error = file < 0 || unlink(name.c_str()) != 0 ? errno : posix_fallocate(file, 0, static_cast<off_t>(bytes));
  void* const memory = error != 0 ? MAP_FAILED : mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  error = error == 0 ? errno : error;
  if (file >= 0) {
    close(file);
  }
  if (memory == MAP_FAILED) {
    throw Error("the rows do not fit in memory, and there is no room for " +
                std::to_string(divide_up(bytes, megabyte)) + " MB more of them in " + folder + " (" +
                std::generic_category().message(error) + "); set TMPDIR to a folder on a larger disk");
  }
  return static_cast<std::byte*>(memory);
}

std::byte* add_file(Registry& all, ScratchFile file) {
  std::byte* const first = map_new_file(file.bytes);
  all.files.emplace(first, file);
  ++file_count;
  return first;
}

void* share_of_file(Registry& all, std::size_t bytes, std::size_t alignment) {
  if (all.open_file == nullptr || all.files.at(all.open_file).used + alignment + bytes > shared_file_bytes) {
    all.open_file = add_file(all, {shared_file_bytes});
  }
  ScratchFile& file = all.files.at(all.open_file);
  const std::size_t start = divide_up(file.used, alignment) * alignment;
  file.used = start + bytes;
  ++file.pieces;
  return all.open_file + start;
}

void* allocate_resident(std::size_t bytes, std::size_t alignment) {
  alignment = bytes >= 2 * huge_page ? huge_page : alignment;
  void* const memory = std::aligned_alloc(alignment, divide_up(bytes, alignment) * alignment);
  if (memory == nullptr) {
    throw std::bad_alloc();
  }
#ifdef MADV_HUGEPAGE
  if (alignment == huge_page) {
    madvise(memory, bytes, MADV_HUGEPAGE);
  }
#endif
  resident_bytes += bytes;
  return memory;
}

/// A line of /proc/self/cgroup is ID:CONTROLLERS:PATH, with no controllers in version 2.
std::size_t least_group_limit(const std::string& line, std::size_t least) {
  const bool unified = line.contains("::");
  if (!unified && !line.contains(":memory:")) {
    return least;
  }
  const std::filesystem::path root = unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/memory";
  for (auto group = std::filesystem::path(line.substr(line.rfind(':') + 1)).relative_path();;
       group = group.parent_path()) {
    std::size_t bytes = 0;
    if (std::ifstream(root / group / (unified ? "memory.max" : "memory.limit_in_bytes")) >> bytes) {
      least = std::min(least, bytes);
    }
    if (group.empty()) {
      return least;
    }
  }
}

}  // namespace

MemoryLimit::MemoryLimit(std::size_t bytes) : bytes_(bytes) {
  const std::lock_guard lock(registry().mutex);
  registry().limits.insert(bytes);
}

MemoryLimit::~MemoryLimit() {
  const std::lock_guard lock(registry().mutex);
  const auto node = registry().limits.extract(bytes_);
}

std::size_t machine_memory() {
  static const std::size_t bytes = [] {
    auto least = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
    std::ifstream groups("/proc/self/cgroup");
    for (std::string line; std::getline(groups, line);) {
      least = least_group_limit(line, least);
    }
    return least;
  }();
  return bytes;
}

void* allocate_rows(std::size_t bytes, std::size_t alignment) {
  Registry& all = registry();
  const std::lock_guard lock(all.mutex);
  return fits_in_memory(all, bytes)      ? allocate_resident(bytes, alignment)
         : bytes < shared_file_bytes / 8 ? share_of_file(all, bytes, alignment)
                                         : map_scratch(bytes);
}

void release_rows(void* memory, std::size_t bytes) noexcept {
  if (!release_scratch(memory)) {
    resident_bytes -= bytes;
    std::free(memory);
  }
}

bool is_out_of_core() { return file_count > 0; }

void* map_scratch(std::size_t bytes) {
  const std::lock_guard lock(registry().mutex);
  return add_file(registry(), {bytes, bytes, 1});
}

bool release_scratch(void* memory) noexcept {
  if (!is_out_of_core()) {
    return false;
  }
  Registry& all = registry();
  const std::lock_guard lock(all.mutex);
  auto* const place = static_cast<std::byte*>(memory);
  auto found = all.files.upper_bound(place);
  if (found == all.files.begin()) {
    return false;
  }
  auto& [first, file] = *--found;
  if (!std::less()(place, first + file.bytes)) {
    return false;
  }
  if (--file.pieces == 0) {
    all.open_file = all.open_file == first ? nullptr : all.open_file;
    munmap(first, file.bytes);
    --file_count;
    const auto node = all.files.extract(found);
  }
  return true;
}

}  // namespace cumix
