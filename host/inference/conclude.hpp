#pragma once

#include "cumix/options.hpp"
#include "host/model/fitted.hpp"
#include "host/search/search.hpp"

namespace cumix {

/// A maximum with its components numbered.
struct Maximum {
  Vector theta;
  Summary summary;                    ///< Without coefficients.
  std::vector<int> order;             ///< What each component was in the search.
  double charge = 0;                  ///< Health::penalty.
  const Problem* skeleton = nullptr;  ///< With kernel terms: see Structure::skeleton;
  Vector skeleton_theta = {};         ///< and its maximum, with the components in the same order.
};

/// Fills in the log-likelihood, the criteria, and the weights and sizes of these components, from all their tallies.
void add_criteria(const Likelihood& data, const Evaluation& tallies, std::span<const int> order, Summary& summary);

/// Nothing unless the data's problem is cluster-weighted. The layout is that problem's, or that of an ensemble of it.
std::optional<double> conditional_loglik(const Likelihood& data, const ModelLayout& joint,
                                         std::span<const double> coefficients);

/// Works out what one pass tells of a maximum: criteria, weights and sizes.
Maximum assess_maximum(Likelihood& data, const SearchResult& found, const Options& options);

/// Adds the coefficients and their errors. Leaves the description, and what only the caller knows of the data.
Fitted conclude(Likelihood& data, const Maximum& maximum, const Options& options);

}  // namespace cumix
