#include "host/api/found.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "cumix/error.hpp"
#include "host/formula/networks.hpp"
#include "host/model/stand_ins.hpp"
#include "host/search/kernel_fit.hpp"
#include "host/search/tuning.hpp"
#include "host/solvers/solver.hpp"
#include "host/training/held_out.hpp"
#include "host/training/networks.hpp"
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

/// Removing a component before this one would renumber a known label.
int first_removable(const Problem& problem) {
  const auto labelled = std::ranges::find_last(problem.storage.labelled, true);
  return labelled.empty() ? 0 : static_cast<int>(labelled.begin() - problem.storage.labelled.begin()) + 1;
}

/// The entropy penalty costs a small component little, so one can live on a few rows that it fits by chance. The fit
/// without it is a maximum too, and the two are compared by BIC; but for no higher price than the penalty's own size.
bool is_surplus(const Loaded& loaded, Options options, const Found& found, int component) {
  const double rows = found.posed.objective->weighting.total;
  const double price = std::fmin(std::log(rows), found.posed.problem->layout.entropy * rows);
  const auto criterion = [&](const Found& own) {
    return price * own.maximum.summary.df - 2 * own.posed.objective->evaluate(own.maximum.theta, {}).value();
  };
  options.starts = 1;
  try {
    return criterion(refit_without(loaded, options, found, {component})) < criterion(found);
  } catch (const NoFitError&) {
    return false;
  }
}

/// Those with fewer rows than parameters, or else the lightest if it is surplus.
std::vector<int> emptied_components(const Loaded& loaded, const Options& options, const Found& found, int lightest) {
  const Problem& problem = *found.posed.problem;
  const Summary& summary = found.maximum.summary;
  const Weighting& weighting = found.posed.objective->weighting;
  std::vector<int> emptied;
  if (problem.layout.entropy == 0) {
    return emptied;
  }
  for (int k = first_removable(problem); k < summary.k && std::ssize(emptied) + 1 < summary.k; ++k) {
    if (summary.mixing_weights[k] * weighting.total <
        weighting.unit() * (0.5 + own_parameters(problem, k, found.maximum.theta))) {
      emptied.push_back(k);
    }
  }
  if (emptied.empty() && !problem.structure.neural() && lightest >= first_removable(problem) &&
      is_surplus(loaded, options, found, lightest)) {
    emptied.push_back(lightest);
  }
  return emptied;
}

SearchResult solve(Problem& problem, Likelihood& data, const Engine* validation, const Options& options, Hints hints) {
  std::optional<Split> split;
  if (options.validation_split && !problem.penalties.empty()) {
    split.emplace(data, validation, options);
  }
  return find_and_tune(problem, data, split ? split->training() : data, options, std::move(hints),
                       [&](const Options& own, Hints known) {
                         return Solver(own).mini_batch != nullptr ? train(data, own, known, validation)
                                                                  : search(data, own, std::move(known));
                       });
}

Maximum numbered(const Posed& posed, SearchResult best, const Options& options) {
  if (posed.problem->stopped()) {
    best.best.status = Status::iteration_limit;
    best.report.stop_reason = "it was stopped, and this is the best fit so far";
  }
  Maximum maximum = assess_maximum(*posed.objective, best, options);
  posed.problem->reorder_strengths(maximum.order);
  return maximum;
}

Maximum with_kernel_terms(const Posed& posed, const Options& options, const Hints& hints) {
  Problem& skeleton = *posed.skeleton;
  Likelihood& data = *posed.objective;
  Likelihood rows(skeleton, data.engine, data.threads, data.weighting);
  const auto translated = [&](const Vector& start) { return to_skeleton(*posed.problem, skeleton, start); };
  const SearchResult smooth = solve(skeleton, rows, posed.validation, options, {hints.start.transform(translated)});
  Maximum maximum = numbered(posed, fit_kernel_terms(*posed.problem, skeleton, smooth, data, options), options);
  maximum.skeleton = &skeleton;
  maximum.skeleton_theta = skeleton.adopt(skeleton, smooth.best.theta, maximum.order);
  skeleton.reorder_strengths(maximum.order);
  return maximum;
}

}  // namespace

Found find_maximum(Posed posed, const Options& options, Hints hints) {
  Problem& problem = *posed.problem;
  Likelihood& data = *posed.objective;
  Maximum maximum =
      problem.structure.has_kernels()
          ? with_kernel_terms(posed, options, hints)
          : numbered(posed,
                     posed.skeleton ? train_networks(problem, *posed.skeleton, data, options, hints, posed.validation)
                                    : solve(problem, data, posed.validation, options, std::move(hints)),
                     options);
  return {std::move(posed), std::move(maximum)};
}

void reconsider_dropout(const Loaded& loaded, const Description& description, const Options& options, Found& found) {
  constexpr double clear_gain = 0.2;
  const auto held_out_loss = [](const Found& own) {
    const TrainingReport& training = own.maximum.summary.search.training.value();
    return training.history[training.best_epoch].held_out_loss;
  };
  Structure structure = found.posed.problem->structure;
  bool changed = false;
  for (auto&& [given, shape] : std::views::zip(parse_networks(description.networks), structure.design.networks)) {
    changed = changed || (!given.dropout && shape.dropout > 0);
    shape.dropout = given.dropout.value_or(0);
  }
  if (changed && held_out_loss(found) && options.start_model.empty() && !loaded.watch().stopped()) {
    Found other =
        find_maximum(loaded.pose(std::move(structure), found.posed.problem->layout.given_slots >= 0), options, {});
    if (held_out_loss(other) < held_out_loss(found).value_or(0) - clear_gain) {
      found = std::move(other);
    }
  }
}

void remove_light_components(const Loaded& loaded, Options options, Found& found) {
  std::vector<std::string> notes;
  const int asked = found.maximum.summary.k;
  std::size_t emptied = 0;
  options.starts = 0;
  while (found.maximum.summary.k > 1 && !found.posed.problem->stopped()) {
    const auto weights = std::span(found.maximum.summary.mixing_weights).first(found.maximum.summary.k);
    const auto lightest = static_cast<int>(std::ranges::min_element(weights) - weights.begin());
    std::vector<int> removed = emptied_components(loaded, options, found, lightest);
    emptied += removed.size();
    if (removed.empty() && weights[lightest] < options.min_weight) {
      removed = {lightest};
      notes.push_back(fmt::format(
          "removed component {} of {}, whose weight {:.3g} was under --min-weight {}; the rest are numbered "
          "anew, but not in the options shown",
          lightest + 1, weights.size(), weights[lightest], options.min_weight));
    }
    if (removed.empty()) {
      break;
    }
    found = refit_without(loaded, options, found, removed);
  }
  if (emptied > 0) {
    notes.push_back(fmt::format("the entropy penalty emptied {} of {} components, which were removed", emptied, asked));
  }
  found.maximum.summary.warnings.insert_range(found.maximum.summary.warnings.begin(), notes);
}

}  // namespace cumix
