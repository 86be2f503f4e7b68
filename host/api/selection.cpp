#include "host/api/selection.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "host/api/given_start.hpp"
#include "host/api/restrained.hpp"
#include "host/search/strengths.hpp"

namespace cumix {

SelectionRow row_of(const Summary& summary) {
  return {
      summary.k,  summary.search.iterations, summary.converged, summary.df, summary.loglik, summary.aic, summary.bic,
      summary.icl};
}

double criterion_of(const SelectionRow& row, const std::string& criterion) {
  return criterion == "cv" || criterion == "held_out" ? -row.cv_loglik.value_or(-HUGE_VAL)
         : criterion == "aic"                         ? row.aic
         : criterion == "icl"                         ? row.icl
                                                      : row.bic;
}

// The folds are searched from new starts, so no penalty may depend on the order of the components.
CrossValidation validate_afresh(const Found& found, const CrossValidation& smaller, const Options& options) {
  Problem& problem = *found.posed.problem;
  Likelihood& data = *found.posed.objective;
  Strengths chosen =
      std::exchange(problem.strengths, pooled_strengths(problem, health_at(data, found.maximum.theta).weights));
  CrossValidation validated = cross_validate(data, smaller, options);
  problem.strengths = std::move(chosen);
  return validated;
}

Found select(const Loaded& loaded, const Description& description, const Options& options,
             const std::optional<Fitted>& saved) {
  std::vector<Found> fits;
  std::vector<SelectionRow> rows;
  std::vector<std::string> notes;
  CrossValidation validated;
  std::size_t best = 0;
  double best_value = HUGE_VAL;
  const std::string criterion = description.networks.empty() ? options.criterion : "held_out";
  const bool plain_default =
      options.solver == "auto" && !has_start(options) && description.k_max <= description.k && options.test_k == 0;
  for (int k = description.k; k <= std::max(description.k, description.k_max); ++k) {
    Posed posed = plain_default ? Posed() : loaded.pose(k);
    Hints hints;
    if (saved) {
      hints = start_from_model(*posed.problem, *saved, options);
    } else if (!fits.empty() && fits.back().maximum.summary.k == k - 1) {
      hints = {std::nullopt, fits.back().posed.problem.get(), fits.back().maximum.theta};
    }
    try {
      fits.push_back(plain_default ? find_with_restraint(loaded, k, options)
                                   : find_maximum(std::move(posed), options, std::move(hints)));
    } catch (const NoFitError& error) {
      if (fits.empty()) {
        loaded.watch().throw_if_stopped();
      } else if (loaded.watch().stopped()) {
        break;
      }
      notes.emplace_back(error.what());
      if (fits.empty() && k >= description.k_max) {
        throw NoFitError(notes.front());
      }
      rows.push_back({k, 0, false, NAN, NAN, NAN, NAN, NAN});
      continue;
    }
    reconsider_dropout(loaded, description, options, fits.back());
    remove_light_components(loaded, options, fits.back());
    const Summary& summary = fits.back().maximum.summary;
    SelectionRow& row = rows.emplace_back(row_of(summary));
    if (options.criterion == "cv") {
      validated = validate_afresh(fits.back(), validated, options);
      row.cv_loglik = loaded.watch().stopped() ? std::nullopt : std::optional(validated.loglik);
    }
    if (const auto& training = summary.search.training; training && criterion == "held_out") {
      row.cv_loglik = training->history[training->best_epoch].held_out_loss.transform(
          [&](double loss) { return -loss * static_cast<double>(training->held_out_rows); });
    }
    if (summary.k < k && description.k_max > description.k) {
      notes.push_back(fmt::format("the fit of {} components kept {} of them", k, summary.k));
    }
    if (criterion_of(row, criterion) < best_value) {
      best_value = criterion_of(row, criterion);
      best = fits.size() - 1;
    }
    if (loaded.watch().stopped()) {
      break;
    }
  }
  Summary& summary = fits[best].maximum.summary;
  summary.criterion = criterion;
  if (rows.size() > 1 && summary.k == description.k_max) {
    notes.push_back(fmt::format("the best k is the largest that was tried, {}; a larger one may be better", summary.k));
  }
  summary.warnings.insert(summary.warnings.end(), notes.begin(), notes.end());
  if (rows.size() > 1 || options.criterion == "cv") {
    summary.selection = std::move(rows);
  }
  return std::move(fits[best]);
}

}  // namespace cumix
