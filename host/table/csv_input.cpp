#include "host/table/csv_input.hpp"

#include <algorithm>
#include <cerrno>
#include <system_error>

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

Input::Input(const std::filesystem::path& path) : name_(path == "-" ? "standard input" : path.string()) {
  if (path == "-") {
    file_ = File(stdin, [](std::FILE* /*borrowed*/) { return 0; });
  } else {
    std::error_code ignored;
    if (std::filesystem::is_directory(path, ignored)) {
      throw InputError(name_ + " is a directory, not a CSV file");
    }
    file_.reset(std::fopen(path.c_str(), "rb"));
    if (!file_) {
      throw InputError("cannot open " + name_ + ": " + last_error());
    }
  }
  start_ = std::ftell(file_.get());
}

void Input::fill(std::string& text, std::size_t bytes) {
  while (!exhausted_ && text.size() < bytes) {
    // A buffer grows in steps, so that a small file never pays for a large one.
    const std::size_t had = text.size();
    text.resize(std::min(bytes, std::max({text.capacity(), 4 * had, std::size_t{1} << 14})));
    const std::size_t got = std::fread(text.data() + had, 1, text.size() - had, file_.get());
    if (std::ferror(file_.get()) != 0) {
      throw InputError("cannot read " + name_ + ": " + last_error());
    }
    exhausted_ = had + got < text.size();
    text.resize(had + got);
    if (start_ < 0) {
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
  if (start_ < 0) {
    pending_.swap(head_);
    start_ = 0;
    if (!spool_ && !spool_failed_) {
      return;
    }
    file_ = std::move(spool_);
  }
  if (!file_ || std::fseek(file_.get(), start_, SEEK_SET) != 0) {
    throw InputError(name_ + " has a column of both numbers and text, which takes a second reading, and no " +
                     "temporary copy could be kept; save the data as a file");
  }
  exhausted_ = false;
}

}  // namespace cumix::csv
