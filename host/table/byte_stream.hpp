#pragma once

#include <cstdint>
#include <cstdio>
#include <memory>
#include <string>

namespace cumix::csv {

using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

/// The bytes of a file or a pipe, unpacked if they start as gzip does, and in UTF-8. Throws InputError.
class ByteStream {
 public:
  /// The name is for messages. An empty encoding needs no conversion.
  ByteStream(File file, std::string name, const std::string& encoding);
  ~ByteStream();

  [[nodiscard]] bool seekable() const { return start_ >= 0; }
  /// Whether its bytes are the file's.
  [[nodiscard]] bool plain() const { return !inflater_ && !decoder_; }

  /// Gives fewer only at the end.
  std::size_t read(char* to, std::size_t bytes);

  // These need a seekable stream. One that is not plain can only go to 0.
  void seek(std::int64_t offset);
  [[nodiscard]] std::int64_t position() const { return position_; }
  [[nodiscard]] std::int64_t length() const;

 private:
  class Inflater;
  class Decoder;

  std::size_t read_unpacked(char* to, std::size_t bytes);
  std::size_t read_raw(char* to, std::size_t bytes);

  File file_;
  std::string name_;
  std::int64_t start_;  ///< Where the stream starts in the file.
  std::int64_t position_ = 0;
  std::string ahead_;  ///< Read from the file, and not yet from here.
  std::unique_ptr<Inflater> inflater_;
  std::unique_ptr<Decoder> decoder_;
};

}  // namespace cumix::csv
