#pragma once

#include "host/search/search.hpp"
#include "kernels/training/request.hpp"

namespace cumix {

/// What training takes besides the data and the options.
struct TrainingInputs {
  const Engine* validation = nullptr;  ///< Options::validation, stored as the data is.
  /// In theta's coordinates, as terms of the mean loss. The entropy penalty is in the Layout.
  LossPenalty penalty;
};

/// The counterpart of `search` for a mini-batch solver; docs/training.md describes it. Throws NoFitError if it finds no
/// valid fit.
SearchResult train(Objective& data, const Options& options, const Hints& hints, TrainingInputs inputs);

}  // namespace cumix
