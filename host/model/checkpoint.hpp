#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <unordered_map>

#include "kernels/cluster/ranks.hpp"

namespace cumix {

/// The results of a fit's passes and epochs, each under a hash of what it was computed from.
///
/// A fit is a function of those. So one that runs again and finds them here comes back to the very state that it had,
/// with its searches and its generators, at the cost of the host's work alone. Whatever is missing is computed again.
///
/// Records are only appended, and have checksums, so a kill or a crash loses none but the last. Of several ranks the
/// first has the file, and all make the same calls.
class Checkpoint {
 public:
  /// Throws InputError if the file is not a checkpoint, or is in use.
  Checkpoint(std::filesystem::path path, Ranks& ranks);
  Checkpoint(const Checkpoint&) = delete;
  Checkpoint& operator=(const Checkpoint&) = delete;
  ~Checkpoint();

  /// Comes before the rest. Throws InputError if the file is that of another fit.
  void claim(std::uint64_t fingerprint);

  [[nodiscard]] std::optional<std::string> recall(std::uint64_t key);

  /// Whether so many bytes take little time to write, beside the work since the start. Only the first rank's answer
  /// counts.
  [[nodiscard]] bool affords(std::size_t bytes) const;
  void keep(std::uint64_t key, std::string_view bytes);

  /// 1, then 2, and so on: tells apart what has no other name than its turn.
  std::uint64_t next_number() { return ++numbers_; }

 private:
  struct Head {
    std::uint64_t key = 0;
    std::uint64_t bytes = 0;
    std::uint64_t checksum = 0;
  };

  struct Closer {
    int file = -1;
    ~Closer();
  };

  /// Less if the file ends first.
  [[nodiscard]] std::string read(std::uint64_t offset, std::uint64_t bytes) const;
  void append(std::string_view bytes);
  void index_records();

  std::filesystem::path path_;
  Ranks& ranks_;
  Closer open_;
  bool created_ = false;
  std::uint64_t end_ = 0;
  std::uint64_t written_ = 0;
  std::uint64_t numbers_ = 0;
  std::unordered_map<std::uint64_t, std::pair<std::uint64_t, std::uint64_t>> places_;  ///< Offsets and lengths.
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::chrono::steady_clock::time_point synced_ = start_;
};

}  // namespace cumix
