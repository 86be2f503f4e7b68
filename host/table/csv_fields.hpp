#pragma once

#include <string>
#include <string_view>

#include "host/table/text.hpp"
#include "kernels/portable.hpp"

namespace cumix::csv {

/// What is wrong on a line, counted from 0 at the start of the text being read.
struct Fault {
  Row line = 0;
  std::string cause;
};

inline bool ends_line(char c) { return c == '\n' || c == '\r'; }

/// Splits text into records and fields by RFC 4180, and also takes any line ending, spaces around a field, and quotes
/// inside a field that does not start with one. Throws Fault.
class Fields {
 public:
  /// `text` is empty or ends in a line ending, which spares every loop a test for its end.
  Fields(std::string_view text, char separator)
      : at_(text.data()), end_(text.data() + text.size()), separator_(separator) {}

  [[nodiscard]] const char* position() const { return at_; }
  [[nodiscard]] const char* end() const { return end_; }
  [[nodiscard]] Row line() const { return line_; }
  [[nodiscard]] bool ends_field(char c) const { return c == separator_ || ends_line(c); }

  /// Moves past blank lines to the next record, if there is one.
  bool next_record() {
    while (at_ != end_) {
      const char* first = skip_blanks(at_);
      if (!ends_line(*first)) {
        return true;
      }
      at_ = first;
      next_field();
    }
    return false;
  }

  /// Reads a field. The result is valid until the next call.
  std::string_view read() {
    at_ = skip_blanks(at_);
    if (*at_ == '"') {
      return read_quoted();
    }
    const char* first = at_;
    const char* last = first;
    while (!ends_field(*last)) {
      ++last;
    }
    at_ = last;
    while (last != first && is_blank(last[-1])) {
      --last;
    }
    return {first, last};
  }

  /// In place of `read`, for a caller that has found the end of the field itself.
  void skip_to(const char* field_end) { at_ = field_end; }

  /// After a field: moves past the separator and returns true, or past the line ending and returns false.
  bool next_field() {
    // A run of spaces is one separator, and at the end of a line it is none.
    if (separator_ == ' ' && ends_line(*skip_blanks(at_))) {
      at_ = skip_blanks(at_);
    }
    const char c = *at_++;
    if (c == separator_) {
      return true;
    }
    if (c == '\r' && at_ != end_ && *at_ == '\n') {
      ++at_;
    }
    ++line_;
    return false;
  }

 private:
  [[nodiscard]] bool is_blank(char c) const { return c == ' ' || (c == '\t' && separator_ != '\t'); }

  [[nodiscard]] const char* skip_blanks(const char* from) const {
    while (is_blank(*from)) {
      ++from;
    }
    return from;
  }

  std::string_view read_quoted() {
    const Row opened = line_;
    unquoted_.clear();
    for (++at_;; ++at_) {
      if (at_ == end_) {
        throw Fault{opened, "a quote is opened and never closed"};
      }
      const bool quote = *at_ == '"';
      at_ += quote ? 1 : 0;
      if (quote && *at_ != '"') {
        break;
      }
      if (*at_ == '\r' && at_ + 1 != end_ && at_[1] == '\n') {
        ++at_;
      }
      line_ += ends_line(*at_) ? 1 : 0;
      unquoted_ += ends_line(*at_) ? '\n' : *at_;
    }
    at_ = ends_field(*at_) ? at_ : skip_blanks(at_);
    if (!ends_field(*at_)) {
      throw Fault{opened, "text follows the closing quote of " + in_quotes(unquoted_) +
                              "; a quote is not closed, or one inside the field is not doubled"};
    }
    return unquoted_;
  }

  const char* at_;
  const char* end_;
  char separator_;
  Row line_ = 0;
  std::string unquoted_;
};

}  // namespace cumix::csv
