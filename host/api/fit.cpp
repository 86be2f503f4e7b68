#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "cumix/cumix.hpp"
#include "host/api/found.hpp"
#include "host/api/restrained.hpp"
#include "host/inference/coefficients.hpp"
#include "host/inference/component_test.hpp"
#include "host/inference/conclude.hpp"
#include "host/inference/cross_validation.hpp"
#include "host/model/model_file.hpp"
#include "host/search/strengths.hpp"
#include "host/solvers/health.hpp"

namespace cumix {
namespace {

bool has_start(const Options& options) {
  return !options.start_labels.empty() || !options.start_posteriors.empty() || !options.start_model.empty();
}

/// What the description and the options rule out together.
void check_combination(const Description& description, const Options& options) {
  const auto refuse_if = [](bool condition, std::string_view message) {
    if (condition) {
      throw InputError(std::string(message));
    }
  };
  const bool range = description.k_max > description.k;
  const bool listed =
      std::ranges::any_of(description.responses, [](const Response& r) { return r.families.size() > 1; });
  refuse_if(description.k_max != 0 && description.k_max < description.k,
            fmt::format("-k is {}:{}, but a range goes upward, as in 2:5", description.k, description.k_max));
  refuse_if(range && has_start(options), "a given start is for one number of components; use -k without a range");
  refuse_if((range || options.test_k > 0) && listed,
            "with a range of -k or with --test-k, give one family for all components");
  const std::size_t posteriors = options.start_posteriors.size();
  refuse_if(posteriors > 0 && posteriors != description.k && posteriors != description.k + description.inflate.size(),
            fmt::format("--start-posteriors names {} columns for {} components", posteriors, description.k));
  refuse_if(options.test_k > 0 && !(description.weights.empty() && description.known.empty()),
            "--test-k simulates the rows afresh, so it cannot be used with --weights or --known");
  refuse_if(options.test_k > 0 && (options.solver == "cem" || options.solver == "sem"),
            "--test-k compares maxima of the likelihood, which cem and sem do not find");
  const auto numbered = [](const std::string& text) { return text.find('[') < text.find_first_of("~="); };
  const bool singles_out =
      !description.logits.empty() || std::ranges::any_of(description.responses, [&](const Response& r) {
        return std::ranges::any_of(r.params, numbered) || std::ranges::any_of(r.links, numbered);
      });
  refuse_if(options.min_weight > 0 && options.test_k > 0 && singles_out,
            "--min-weight renumbers components, so --test-k could not tell which have their own predictors; use one");
  refuse_if(options.min_weight > 0 && !description.known.empty(),
            "--min-weight would renumber the components of --known; use one");
}

Vector start_from_model(const Problem& problem, const Fitted& saved, const std::filesystem::path& path) {
  const Structure& ours = problem.structure;
  const Structure& theirs = saved.structure;
  const auto refuse = [&](const std::string& cause) {
    return InputError(fmt::format("--start-model {} {}", path.string(), cause));
  };
  if (theirs.k() != ours.k()) {
    throw refuse(fmt::format("has {} components, but this model has {}", theirs.k(), ours.k()));
  }
  bool related = false;
  for (const Role& role : ours.roles) {
    for (const Role& other : theirs.roles) {
      const Parameter a = ours.parameter(role);
      const Parameter b = theirs.parameter(other);
      if (role.response != Role::gate && !role.held && role.component == other.component &&
          std::string_view(a.name) == b.name && ours.response_name(role) == theirs.response_name(other)) {
        related = true;
        if (a.link != b.link) {
          throw refuse(fmt::format("has the {} link for {}, but this model has {}; start from its posteriors instead",
                                   link_name(b.link), a.name, link_name(a.link)));
        }
      }
    }
  }
  if (!related) {
    throw refuse("has no parameter of any response in common with this model");
  }
  return problem.project(
      problem.map.standardised(problem.layout, match_coefficients(problem, saved.summary.coefficients)));
}

/// Smaller is better.
double criterion_of(const SelectionRow& row, const std::string& criterion) {
  return criterion == "cv"    ? -row.cv_loglik.value_or(-HUGE_VAL)
         : criterion == "aic" ? row.aic
         : criterion == "icl" ? row.icl
                              : row.bic;
}

/// The folds are searched from new starts, so no penalty may depend on the order of the components.
CrossValidation validate_afresh(const Found& found, const CrossValidation& smaller, const Options& options) {
  Problem& problem = *found.posed.problem;
  Likelihood& data = *found.posed.objective;
  Strengths chosen =
      std::exchange(problem.strengths, pooled_strengths(problem, health_at(data, found.maximum.theta).weights));
  CrossValidation validated = cross_validate(data, smaller, options);
  problem.strengths = std::move(chosen);
  return validated;
}

/// Fits each number of components, each also from splits of the one below, and keeps the best.
Found select(const Loaded& loaded, const Description& description, const Options& options,
             const std::optional<Fitted>& saved) {
  std::vector<Found> fits;
  std::vector<SelectionRow> rows;
  std::vector<std::string> notes;
  CrossValidation validated;
  std::size_t best = 0;
  double best_value = HUGE_VAL;
  const bool plain_default =
      options.solver == "auto" && !has_start(options) && description.k_max <= description.k && options.test_k == 0;
  for (int k = description.k; k <= std::max(description.k, description.k_max); ++k) {
    Hints hints;
    if (saved) {
      hints.start = start_from_model(*loaded.pose(k).problem, *saved, options.start_model);
    } else if (!fits.empty() && fits.back().maximum.summary.k == k - 1) {
      hints = {std::nullopt, fits.back().posed.problem.get(), fits.back().maximum.theta};
    }
    try {
      fits.push_back(plain_default ? find_with_restraint(loaded, k, options)
                                   : find_maximum(loaded.pose(k), options, std::move(hints)));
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
    remove_light_components(loaded, options, fits.back());
    const Summary& summary = fits.back().maximum.summary;
    SelectionRow& row =
        rows.emplace_back(SelectionRow{summary.k, summary.search.iterations, summary.converged, summary.df,
                                       summary.loglik, summary.aic, summary.bic, summary.icl});
    if (options.criterion == "cv") {
      validated = validate_afresh(fits.back(), validated, options);
      row.cv_loglik = loaded.watch().stopped() ? std::nullopt : std::optional(validated.loglik);
    }
    if (summary.k < k && description.k_max > description.k) {
      notes.push_back(fmt::format("the fit of {} components kept {} of them", k, summary.k));
    }
    if (criterion_of(row, options.criterion) < best_value) {
      best_value = criterion_of(row, options.criterion);
      best = fits.size() - 1;
    }
    if (loaded.watch().stopped()) {
      break;
    }
  }
  Summary& summary = fits[best].maximum.summary;
  summary.criterion = options.criterion;
  if (rows.size() > 1 && summary.k == description.k_max) {
    notes.push_back(fmt::format("the best k is the largest that was tried, {}; a larger one may be better", summary.k));
  }
  summary.warnings.insert(summary.warnings.end(), notes.begin(), notes.end());
  if (rows.size() > 1 || options.criterion == "cv") {
    summary.selection = std::move(rows);
  }
  return std::move(fits[best]);
}

}  // namespace

Model fit(const Data& data, const Description& description, const Options& options) {
  Watch watch("fit", options.progress);
  options.validate();
  check_combination(description, options);
  const std::optional<Fitted> saved =
      options.start_model.empty() ? std::nullopt : std::optional(load_model(options.start_model));
  const Loaded loaded(data, description, options, watch);
  const Found found = select(loaded, description, options, saved);
  Likelihood& objective = *found.posed.objective;

  Fitted fitted = conclude(objective, found.maximum, options);
  fitted.description = description;
  Summary& summary = fitted.summary;
  summary.dropped_rows = loaded.dropped_rows;
  if (loaded.zero_weight_rows > 0) {
    summary.warnings.push_back(fmt::format("rows of weight 0 were left out: {}", loaded.zero_weight_rows));
  }
  if (options.test_k > 0 && !watch.stopped()) {
    summary.component_test =
        test_one_more(objective, found.maximum.theta, *loaded.pose(summary.k + 1).problem, options);
    if (!summary.component_test && !watch.stopped()) {
      summary.warnings.push_back(
          fmt::format("{} components have no valid fit, so there is nothing to test against", summary.k + 1));
    }
  }
  if (watch.stopped()) {
    summary.warnings.emplace_back(
        "the progress callback stopped the work; what was still to come, such as a larger k or a test, is missing");
  }
  return Model(std::make_shared<Fitted>(std::move(fitted)));
}

}  // namespace cumix
