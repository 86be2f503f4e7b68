#pragma once

#include "host/search/search.hpp"

namespace cumix {

/// What `train` is to other models, for one with networks. `skeleton` is the problem without them. The strengths of any
/// penalties are left in the problem. docs/networks.md describes how it goes.
SearchResult train_networks(Problem& problem, Problem& skeleton, Likelihood& data, Options options, const Hints& hints,
                            const Engine* validation);

/// A theta of the problem from one of its skeleton, with random weights.
Vector with_weights(const Problem& problem, Vector theta, RandomKey key);

}  // namespace cumix
