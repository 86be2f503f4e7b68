#pragma once

#include <cstdio>
#include <exception>
#include <string>
#include <vector>

namespace cumix {

/// The exit status of a benchmark that takes the words of its command line.
inline int run_program(void (*run)(const std::vector<std::string>&), int count, char** words) {
  try {
    run({words, words + count});
    return 0;
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    return 1;
  }
}

}  // namespace cumix
