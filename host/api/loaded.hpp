#pragma once

#include <memory>

#include "cumix/data.hpp"
#include "host/model/device.hpp"
#include "host/model/objective.hpp"

namespace cumix {

/// A description compiled on data, with the rows in an engine. It no longer needs the data.
struct Loaded {
  Loaded(const Data& data, const Description& description, const Hardware& hardware);

  std::unique_ptr<Problem> problem;
  std::unique_ptr<Engine> engine;
  std::unique_ptr<Objective> objective;
  Row dropped_rows = 0;
  Row zero_weight_rows = 0;
};

}  // namespace cumix
