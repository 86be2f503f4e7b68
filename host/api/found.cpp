#include "host/api/found.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "cumix/error.hpp"
#include "host/search/tuning.hpp"
#include "host/solvers/solver.hpp"
#include "host/training/train.hpp"

namespace cumix {
namespace {

/// `removed` ascends.
Found refit_without(const Loaded& loaded, const Options& options, const Found& found, const std::vector<int>& removed) {
  const Problem& problem = *found.posed.problem;
  Structure smaller = problem.structure;
  auto order = std::views::iota(0, problem.components()) | std::ranges::to<std::vector>();
  for (const int component : removed | std::views::reverse) {
    smaller = smaller.without(component);
    order.erase(order.begin() + component);
  }
  Posed posed = loaded.pose(smaller, false);
  Hints hints{posed.problem->adopt(problem, found.maximum.theta, order)};
  try {
    return find_maximum(std::move(posed), options, std::move(hints));
  } catch (const NoFitError&) {
    return find_maximum(loaded.pose(smaller, false), options, {});
  }
}

/// Those with fewer rows than parameters. None goes if that would renumber a known label.
std::vector<int> emptied_components(const Found& found) {
  const Problem& problem = *found.posed.problem;
  const Summary& summary = found.maximum.summary;
  const Weighting& weighting = found.posed.objective->weighting;
  const auto labelled = std::ranges::find_last(problem.storage.labelled, true);
  const auto first = labelled.empty() ? 0 : static_cast<int>(labelled.begin() - problem.storage.labelled.begin()) + 1;
  std::vector<int> emptied;
  for (int k = first; k < summary.k && problem.layout.entropy > 0 && std::ssize(emptied) + 1 < summary.k; ++k) {
    if (summary.mixing_weights[k] * weighting.total <
        weighting.unit() * (0.5 + own_parameters(problem, k, found.maximum.theta))) {
      emptied.push_back(k);
    }
  }
  return emptied;
}

}  // namespace

Found find_maximum(Posed posed, const Options& options, Hints hints) {
  Objective& data = *posed.objective;
  const SearchResult best =
      find_and_tune(*posed.problem, data, options, std::move(hints), [&](const Options& own, Hints known) {
        return Solver(own).mini_batch != nullptr ? train(data, own, known, posed.validation)
                                                 : search(data, own, std::move(known));
      });
  Maximum maximum = assess_maximum(data, best, options);
  posed.problem->reorder_strengths(maximum.order);
  return {std::move(posed), std::move(maximum)};
}

void remove_light_components(const Loaded& loaded, Options options, Found& found) {
  std::vector<std::string> notes;
  options.starts = 0;
  while (found.maximum.summary.k > 1) {
    const auto weights = std::span(found.maximum.summary.mixing_weights).first(found.maximum.summary.k);
    const auto lightest = static_cast<int>(std::ranges::min_element(weights) - weights.begin());
    std::vector<int> removed = emptied_components(found);
    if (!removed.empty()) {
      notes.push_back(fmt::format("the entropy penalty emptied {} of {} components, which were removed", removed.size(),
                                  weights.size()));
    } else if (weights[lightest] < options.min_weight) {
      removed = {lightest};
      notes.push_back(fmt::format(
          "removed component {} of {}, whose weight {:.3g} was under --min-weight {}; the rest are numbered "
          "anew, but not in the options shown",
          lightest + 1, weights.size(), weights[lightest], options.min_weight));
    } else {
      break;
    }
    found = refit_without(loaded, options, found, removed);
  }
  found.maximum.summary.warnings.insert_range(found.maximum.summary.warnings.begin(), notes);
}

}  // namespace cumix
