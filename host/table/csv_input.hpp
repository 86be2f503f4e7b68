#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "host/table/byte_stream.hpp"

namespace cumix::csv {

inline constexpr std::size_t max_record_bytes = std::size_t{16} << 20;

/// A file or a pipe, plain or compressed with gzip, handed out in blocks of whole records.
class Input {
 public:
  /// An empty encoding is UTF-8.
  Input(const std::filesystem::path& path, const std::string& encoding);

  /// For messages.
  [[nodiscard]] const std::string& name() const { return name_; }

  /// The bytes not yet handed out: at least `bytes` of them, unless the input ends first.
  std::string_view peek(std::size_t bytes);
  void skip(std::size_t bytes) { pending_.erase(0, bytes); }

  /// Whether `peek` shows all that is left.
  [[nodiscard]] bool exhausted() const { return exhausted_; }

  /// Fills `block` with the next records, about `bytes` long and with a line ending after the last. Returns false,
  /// with `block` holding the start of the record, if one is longer than max_record_bytes. Leaves it empty at the end.
  bool next(std::string& block, std::size_t bytes, char separator);

  /// Goes back to the first byte.
  void rewind();

  /// Whether it is a plain file, in which any place can be reached at once.
  [[nodiscard]] bool divisible() const;

  /// Of what is left in such a file, keeps the lines that start between two shares of its length.
  void keep_between(double from, double to);

 private:
  /// Appends to `text` until it is `bytes` long or the input ends.
  void fill(std::string& text, std::size_t bytes);
  void keep_copy(std::string_view bytes);
  /// The start of the first line from an offset on, or the end.
  std::int64_t line_from(std::int64_t offset);

  std::string name_;
  std::unique_ptr<ByteStream> stream_;
  bool from_pipe_ = false;         ///< And it has not been rewound.
  std::int64_t left_ = INT64_MAX;  ///< How much more may be read.
  bool exhausted_ = false;
  std::string pending_;
  // A pipe cannot be read twice, so what came from it is kept: the start in memory, and a long one in a temporary file.
  std::string head_;
  File spool_{nullptr, &std::fclose};
  bool spool_failed_ = false;
};

}  // namespace cumix::csv
