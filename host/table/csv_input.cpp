#include "host/table/csv_input.hpp"

#include <algorithm>
#include <cerrno>
#include <system_error>

#include <utility>
#include "cumix/error.hpp"
#include "host/table/csv_fields.hpp"

namespace cumix::csv {
namespace {

constexpr std::size_t head_bytes = std::size_t{8} << 20;
constexpr std::size_t none = std::string_view::npos;

/// Whether only blanks stand between the start of a field and `quote`.
bool opens_field(std::string_view text, std::size_t quote, char separator) {
  while (quote > 0 && text[quote - 1] != separator && (text[quote - 1] == ' ' || text[quote - 1] == '\t')) {
    --quote;
  }
  return quote == 0 || text[quote - 1] == separator || ends_line(text[quote - 1]);
}

/// The length of the whole records at the start of `text`. Hops from quote to quote, so is quick where they are few.
std::size_t whole_records(std::string_view text, char separator) {
  if (text.ends_with('\r')) {
    text.remove_suffix(1);  // It may be half of a line ending.
  }
  std::size_t length = 0;
  const auto note_unquoted = [&](std::size_t first, std::size_t end) {
    while (end > first && !ends_line(text[end - 1])) {
      --end;
    }
    length = end > first ? end : length;
  };
  std::size_t outside = 0;
  for (std::size_t quote = text.find('"'); quote != none; quote = text.find('"', quote + 1)) {
    if (!opens_field(text, quote, separator)) {
      continue;
    }
    note_unquoted(outside, quote);
    quote = text.find('"', quote + 1);
    while (quote != none && quote + 1 < text.size() && text[quote + 1] == '"') {
      quote = text.find('"', quote + 2);
    }
    if (quote == none) {
      return length;
    }
    outside = quote + 1;
  }
  note_unquoted(outside, text.size());
  return length;
}

std::string last_error() { return std::generic_category().message(errno); }

}  // namespace

Input::Input(const std::filesystem::path& path, const std::string& encoding)
    : name_(path == "-" ? "standard input" : path.string()) {
  if (std::error_code ignored; std::filesystem::is_directory(path, ignored)) {
    throw InputError(name_ + " is a directory, not a CSV file; to read the files in it as one table, name them all");
  }
  File file = path == "-" ? File(stdin, [](std::FILE* /*borrowed*/) { return 0; })
                          : File(std::fopen(path.c_str(), "rb"), &std::fclose);
  if (!file) {
    throw InputError("cannot open " + name_ + ": " + last_error());
  }
  stream_ = std::make_unique<ByteStream>(std::move(file), name_, encoding);
  from_pipe_ = !stream_->seekable();
}

void Input::fill(std::string& text, std::size_t bytes) {
  while (!exhausted_ && text.size() < bytes) {
    // A buffer grows in steps, so that a small file never pays for a large one.
    const std::size_t had = text.size();
    text.resize(std::min(bytes, std::max({text.capacity(), 4 * had, std::size_t{1} << 14})));
    const std::size_t got = stream_->read(text.data() + had, std::min<std::size_t>(text.size() - had, left_));
    left_ -= static_cast<std::int64_t>(got);
    exhausted_ = had + got < text.size();
    text.resize(had + got);
    if (from_pipe_) {
      keep_copy(std::string_view(text).substr(had));
    }
  }
}

void Input::keep_copy(std::string_view bytes) {
  if (head_.size() < head_bytes) {
    head_ += bytes;
  } else if (!spool_failed_) {
    if (!spool_) {
      spool_.reset(std::tmpfile());
    }
    spool_failed_ = !spool_ || std::fwrite(bytes.data(), 1, bytes.size(), spool_.get()) != bytes.size();
    if (spool_failed_) {
      spool_.reset();
    }
  }
}

std::string_view Input::peek(std::size_t bytes) {
  fill(pending_, bytes);
  return pending_;
}

bool Input::next(std::string& block, std::size_t bytes, char separator) {
  block = pending_;
  pending_.clear();
  std::size_t length = 0;
  for (; length == 0 && !exhausted_; bytes = 2 * block.size()) {
    if (block.size() > max_record_bytes) {
      block += '\n';
      return false;
    }
    fill(block, std::min(bytes, max_record_bytes + 1));
    length = whole_records(block, separator);
  }
  if (!exhausted_) {
    pending_.assign(block, length);
    block.resize(length);
  } else if (!block.empty() && !ends_line(block.back())) {
    block += '\n';
  }
  return true;
}

void Input::rewind() {
  pending_.clear();
  left_ = INT64_MAX;
  if (std::exchange(from_pipe_, false)) {
    pending_.swap(head_);
    if (!spool_ && !spool_failed_) {
      return;
    }
    if (!spool_ || std::fseek(spool_.get(), 0, SEEK_SET) != 0) {
      throw InputError(name_ + " has a column of both numbers and text, which takes a second reading, and no " +
                       "temporary copy could be kept; save the data as a file");
    }
    stream_ = std::make_unique<ByteStream>(std::move(spool_), name_, "");
  }
  stream_->seek(0);
  exhausted_ = false;
}

bool Input::divisible() const { return stream_->seekable() && stream_->plain(); }

std::int64_t Input::line_from(std::int64_t offset) {
  stream_->seek(offset - 1);
  for (char letter = 0; letter != '\n' && stream_->read(&letter, 1) == 1;) {
  }
  return stream_->position();
}

void Input::keep_between(double from, double to) {
  const std::int64_t here = stream_->position() - std::ssize(pending_);
  const auto bound = [&](double share) {
    const auto offset = static_cast<std::int64_t>(share * static_cast<double>(stream_->length()));
    return offset <= here ? here : line_from(offset);
  };
  const std::int64_t first = bound(from);
  left_ = bound(to) - first;
  stream_->seek(first);
  pending_.clear();
  exhausted_ = false;
}

}  // namespace cumix::csv
