#pragma once

#include <string>

namespace cumix {

/// How text files are written. What is left empty is found from the start of each file.
struct TextFormat {
  std::string encoding;   ///< Any name that iconv knows, such as `latin1` or `UTF-16`. Empty is UTF-8.
  std::string separator;  ///< `comma`, `semicolon`, `tab` or `space`.
  std::string decimal;    ///< `point` or `comma`.
};

}  // namespace cumix
