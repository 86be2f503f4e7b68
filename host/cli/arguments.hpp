#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "host/api/settings.hpp"

namespace cumix::cli {

enum class Command : std::uint8_t { fit, predict, summary, test, simulate, divergence, report, define, devices };

struct Arguments {
  Command command = Command::fit;
  std::vector<std::string> data;
  std::string model;   ///< To read.
  std::string output;  ///< The model or the page to write.
  std::vector<std::string> along;
  bool json = false;
  bool covariance = false;
  bool effects = false;
  std::int64_t rows = 0;
  std::vector<std::string> equations;
  Settings settings;
  std::vector<std::string> what{"mean"};
};

/// Prints help or the version if that is what was asked for, and then returns none. Throws InputError for bad usage.
std::optional<Arguments> parse_arguments(int count, const char* const* words);

}  // namespace cumix::cli
