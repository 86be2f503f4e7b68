#pragma once

#include <string>
#include <vector>

#include "cumix/text_format.hpp"
#include "host/table/csv_input.hpp"
#include "kernels/portable.hpp"

namespace cumix::csv {

struct Header {
  std::vector<std::string> names;  ///< One for each field; empty where the field is.
  char separator = ',';
  Row line = 1;
  Row next_line = 2;  ///< The line at which the input now stands.
  char decimal = '.';
};

/// Takes the header off the input, with any title above it, and refuses what is not a table in UTF-8 text. Throws
/// InputError.
Header read_header(Input& input, const TextFormat& format);

}  // namespace cumix::csv
