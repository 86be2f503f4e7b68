#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include <ranges>
#include "cumix/cumix.hpp"
#include "host/api/fingerprint.hpp"
#include "host/api/found.hpp"
#include "host/api/given_start.hpp"
#include "host/api/selection.hpp"
#include "host/inference/component_test.hpp"
#include "host/inference/conclude.hpp"
#include "host/inference/ensemble.hpp"
#include "host/model/checkpoint.hpp"
#include "host/model/model_file.hpp"
#include "host/solvers/health.hpp"
#include "host/training/network_defaults.hpp"
#include "kernels/cpu/dispatch.hpp"

namespace cumix {
namespace {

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
  refuse_if(range && has_start(options),
            "a given start is for one number of components; use -k without a range, and not auto");
  refuse_if((range || options.test_k > 0) && listed,
            "with a range of -k, with -k auto or with --test-k, give one family for all components");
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
  refuse_if(!options.freeze.empty() && (options.min_weight > 0 || options.test_k > 0 || description.entropy > 0),
            "--freeze keeps the components as they are numbered, so it cannot be used with --min-weight, --entropy or "
            "--test-k");
  refuse_if(options.test_k > 0 && !description.covariate_density.empty(),
            "--test-k simulates at fixed covariates, which a cluster-weighted model does not have; use a range of -k");
  refuse_if(options.test_k > 0 && !description.prior.empty(),
            "--test-k compares maxima of the likelihood, which a fit with --prior is not");
  refuse_if(options.min_weight > 0 && !description.known.empty(),
            "--min-weight would renumber the components of --known; use one");
}

/// The numbers of components that `automatic_k` may choose from.
Description as_range(Description description) {
  if (!description.known.empty()) {
    throw InputError("--known numbers the components, so -k must be a number or a range, not auto");
  }
  if (description.k_max < 0) {
    throw InputError("the limit after -k auto: must be at least 1");
  }
  description.k = 1;
  description.k_max =
      description.k_max != 0 ? description.k_max : max_components - 1 - static_cast<int>(description.inflate.size());
  return description;
}

/// Each has a seed of its own, and so other held-out rows, weights and batches. One that is stopped short is left out.
Fitted with_more_members(const Loaded& loaded, const Description& description, Options options,
                         const std::optional<Fitted>& saved, const Likelihood& objective, Member first) {
  const RandomKey seeds{options.seed, Purpose::start, 1};
  std::vector<Member> members{std::move(first)};
  while (members.size() < options.ensemble && !loaded.watch().stopped()) {
    options.seed = seeds.bits(members.size());
    const Found found = select(loaded, description, options, saved);
    if (!loaded.watch().stopped()) {
      members.push_back({conclude(*found.posed.objective, found.maximum, options), found.maximum.theta});
    }
  }
  return members.size() > 1 ? pool(objective, members) : std::move(members[0].fitted);
}

/// The data may show a cause that the search cannot see.
std::string explained(const NoFitError& error, const Loaded& loaded, const Options& options) {
  if (loaded.outlier) {
    return fmt::format("no valid fit, most likely because of one outlier. {}\nThe search found {}",
                       loaded.outlier_account, error.what());
  }
  return loaded.degeneracy.empty() || options.precision == "single" ? error.what() : loaded.degeneracy;
}

/// An outlier is worth a warning if it is vast, or if the fit shows its mark.
bool has_shaped(const Outlier& outlier, const Summary& summary) {
  const double fewest =
      std::ranges::min(summary.mixing_weights | std::views::take(summary.k)) * static_cast<double>(summary.n);
  return outlier.gap > 1e3 || !summary.converged || (outlier.response >= 0 && summary.k > 1 && fewest < 10);
}

Fitted fit_on_ranks(const Data& data, const Description& given, const Options& asked, Watch& watch) {
  const Options options = suit_networks(given, asked);
  options.validate();
  const bool automatic = given.k == automatic_k;
  const Description description = automatic ? as_range(given) : given;
  check_combination(description, options);
  const std::optional<Fitted> saved =
      options.start_model.empty() ? std::nullopt : std::optional(load_model(options.start_model, given.extensions));
  if (watch.ranks->size() > 1) {
    watch.ranks->agree(fingerprint_of(description, options) + static_cast<int>(cpu::best_instruction_set()));
  }
  std::optional<Checkpoint> checkpoint;
  watch.checkpoint = options.checkpoint.empty() ? nullptr : &checkpoint.emplace(options.checkpoint, *watch.ranks);
  const Loaded loaded(data, description, options, watch);
  const Found found = [&] {
    try {
      return automatic ? select_by_moves(loaded, description.k_max, options)
                       : select(loaded, description, options, saved);
    } catch (const NoFitError& error) {
      throw NoFitError(explained(error, loaded, options));
    }
  }();
  Likelihood& objective = *found.posed.objective;

  Fitted fitted = conclude(objective, found.maximum, options);
  if (options.ensemble > 1) {
    fitted =
        with_more_members(loaded, description, options, saved, objective, {std::move(fitted), found.maximum.theta});
  }
  fitted.description = given;
  Summary& summary = fitted.summary;
  summary.dropped_rows = loaded.dropped_rows;
  if (loaded.zero_weight_rows > 0) {
    summary.warnings.push_back(fmt::format("rows of weight 0 were left out: {}", loaded.zero_weight_rows));
  }
  if (loaded.outlier && has_shaped(*loaded.outlier, summary)) {
    summary.warnings.push_back("an outlier may decide this fit. " + loaded.outlier_account);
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
  return fitted;
}

}  // namespace

Model fit(const Data& data, const Description& description, const Options& options) {
  Ranks ranks(options.communicator != nullptr ? open_transport(options.communicator) : nullptr);
  Watch watch("fit", options.progress);
  watch.ranks = &ranks;
  std::shared_ptr<const Fitted> fitted;
  ranks.together([&] { fitted = std::make_shared<Fitted>(fit_on_ranks(data, description, options, watch)); });
  return Model(std::move(fitted));
}

}  // namespace cumix
