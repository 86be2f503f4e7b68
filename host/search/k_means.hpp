#pragma once

#include <span>
#include <vector>

#include "host/search/draws.hpp"

namespace cumix {

/// Points, one after the other. They only guide a start, so floats are enough.
struct Cloud {
  int dimension = 0;
  std::vector<float> coordinates;
  std::vector<double> weights;
};

/// Labels the points by k-means++ and up to `rounds` of Lloyd's iteration. Each centre is the best of `trials` draws.
std::vector<int> k_means(const Cloud& cloud, int centres, int trials, int rounds, Draws& draws);

}  // namespace cumix
