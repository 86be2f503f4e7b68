#pragma once

#include "host/c/boundary.hpp"

/// A Frame, whose values may be those of Predictions.
struct cumix_table {  // NOLINT(readability-identifier-naming)
  explicit cumix_table(cumix::Frame given) : frame(std::move(given)) {}
  explicit cumix_table(cumix::Predictions predictions);

  cumix::Frame frame;
  cumix::Numbers packed;  ///< If the frame's columns hold none: column after column.
};
