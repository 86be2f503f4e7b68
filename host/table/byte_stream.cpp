#include "host/table/byte_stream.hpp"

#include <iconv.h>
#include <sys/stat.h>
#include <zlib.h>

#include <array>
#include <cerrno>
#include <system_error>

#include "cumix/error.hpp"

namespace cumix::csv {

/// zlib's own gzread ends without an error at bytes that do not start a member, which would lose rows.
class ByteStream::Inflater {
 public:
  Inflater() {
    if (inflateInit2(&stream_, MAX_WBITS + 16) != Z_OK) {
      throw std::bad_alloc();
    }
  }
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater() { inflateEnd(&stream_); }

  std::size_t read(ByteStream& source, char* to, std::size_t bytes) {
    stream_.next_out = reinterpret_cast<Bytef*>(to);
    stream_.avail_out = static_cast<uInt>(bytes);
    while (stream_.avail_out > 0) {
      if (stream_.avail_in == 0) {
        stream_.next_in = reinterpret_cast<Bytef*>(packed_.data());
        stream_.avail_in = static_cast<uInt>(source.read_raw(packed_.data(), packed_.size()));
      }
      if (between_members_ && stream_.avail_in == 0) {
        break;
      }
      const int status = inflate(&stream_, Z_NO_FLUSH);
      between_members_ = status == Z_STREAM_END && inflateReset(&stream_) == Z_OK;
      if (status != Z_OK && !between_members_) {
        throw InputError(source.name_ + " is compressed with gzip, but is cut short or damaged");
      }
    }
    return bytes - stream_.avail_out;
  }

 private:
  z_stream stream_{};
  std::array<char, 1 << 16> packed_{};
  bool between_members_ = false;
};

class ByteStream::Decoder {
 public:
  explicit Decoder(std::string name) : encoding(std::move(name)), state_(iconv_open("UTF-8", encoding.c_str())) {
    if (reinterpret_cast<std::intptr_t>(state_) == -1) {
      throw InputError("--encoding has no '" + encoding +
                       "'; iconv --list names them, such as latin1, cp1252 and UTF-16");
    }
  }
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  ~Decoder() { iconv_close(state_); }

  std::size_t read(ByteStream& source, char* to, std::size_t bytes) {
    while (text_.size() < bytes && decode_more(source)) {
    }
    const std::size_t given = text_.copy(to, bytes);
    text_.erase(0, given);
    return given;
  }

  const std::string encoding;

 private:
  bool decode_more(ByteStream& source) {
    constexpr std::size_t piece = 1 << 16;
    const std::size_t had = coded_.size();
    coded_.resize(had + piece);
    const std::size_t got = source.read_unpacked(&coded_[had], piece);
    std::string text(8 * coded_.size(), 0);
    char* from = coded_.data();
    char* to = text.data();
    std::size_t left = had + got;
    std::size_t room = text.size();
    // A character may go on in the next piece.
    if (iconv(state_, &from, &left, &to, &room) == static_cast<std::size_t>(-1) && (errno != EINVAL || got == 0)) {
      throw InputError(source.name_ + " is not " + encoding + " text throughout; check --encoding");
    }
    text_.append(text.data(), to);
    coded_ = std::string(from, left);
    return got > 0;
  }

  iconv_t state_;
  std::string coded_;
  std::string text_;
};

ByteStream::ByteStream(File file, std::string name, const std::string& encoding)
    : file_(std::move(file)), name_(std::move(name)), start_(ftello(file_.get())) {
  std::string start(2, 0);
  start.resize(read_raw(start.data(), start.size()));
  inflater_ = start == "\x1F\x8B" ? std::make_unique<Inflater>() : nullptr;
  decoder_ = encoding.empty() ? nullptr : std::make_unique<Decoder>(encoding);
  ahead_ = std::move(start);
}

ByteStream::~ByteStream() = default;

std::size_t ByteStream::read_raw(char* to, std::size_t bytes) {
  const std::size_t had = ahead_.copy(to, bytes);
  ahead_.erase(0, had);
  const std::size_t got = std::fread(to + had, 1, bytes - had, file_.get());
  if (std::ferror(file_.get()) != 0) {
    throw InputError("cannot read " + name_ + ": " + std::generic_category().message(errno));
  }
  return had + got;
}

std::size_t ByteStream::read_unpacked(char* to, std::size_t bytes) {
  return inflater_ ? inflater_->read(*this, to, bytes) : read_raw(to, bytes);
}

std::size_t ByteStream::read(char* to, std::size_t bytes) {
  const std::size_t got = decoder_ ? decoder_->read(*this, to, bytes) : read_unpacked(to, bytes);
  position_ += static_cast<std::int64_t>(got);
  return got;
}

void ByteStream::seek(std::int64_t offset) {
  if (fseeko(file_.get(), start_ + offset, SEEK_SET) != 0) {
    throw InputError("cannot read " + name_ + ": " + std::generic_category().message(errno));
  }
  ahead_.clear();
  inflater_ = inflater_ ? std::make_unique<Inflater>() : nullptr;
  decoder_ = decoder_ ? std::make_unique<Decoder>(decoder_->encoding) : nullptr;
  position_ = offset;
}

std::int64_t ByteStream::length() const {
  struct stat status{};
  return fstat(fileno(file_.get()), &status) == 0 ? status.st_size - start_ : 0;
}

}  // namespace cumix::csv
