#include "host/training/networks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "cumix/error.hpp"
#include "host/model/units.hpp"
#include "host/model/weights.hpp"
#include "host/search/no_fit.hpp"
#include "host/search/starts.hpp"
#include "host/search/tuning.hpp"
#include "host/training/outcome.hpp"
#include "host/training/request.hpp"

namespace cumix {
namespace {

constexpr int skeleton_iterations = 10;
/// Where components differ, a start also decides which of them takes which rows; and with several responses, by which
/// one they are told apart.
constexpr int raced_starts = 6;
constexpr double least_scale = 0.1;  ///< Of a start, for a standardised response.
constexpr double first_round_steps = 400;

Options with_default_split(Options options, const Likelihood& data, const Engine* validation) {
  const Row units = unit_count(data.engine);
  if (validation == nullptr && !options.validation_split) {
    if (units < 10) {
      throw InputError(
          fmt::format("a network needs at least 10 {}, to hold some out for early stopping, but there are {}",
                      unit_noun(data.engine), units));
    }
    options.validation_split = 0.1;
  }
  return options;
}

class NetworkTraining {
 public:
  NetworkTraining(Problem& problem, Problem& skeleton, Likelihood& data, const Options& options,
                  const Engine* validation)
      : problem_(problem),
        skeleton_(skeleton),
        data_(data),
        options_(options),
        split_(data, validation, options),
        rows_(split_.training()),
        bare_rows_(skeleton, rows_.engine, rows_.threads, rows_.weighting),
        sample_(bare_rows_, sample_rows(skeleton, rows_.engine), {options.seed, Purpose::subsample}),
        measured_(problem, sample_.objective().engine, rows_.threads, sample_.objective().weighting) {}

  SearchResult run(const Hints& hints) {
    check_scatter();
    std::vector<Vector> starts = make_all_starts(hints);
    const SearchReport report{
        .solver = options_.solver, .starts = static_cast<int>(starts.size()), .starts_finished = 1};
    const TrainingRequest request = make_request(data_, rows_, options_);
    const Vector start = race(std::move(starts), request);
    Course course(rows_, request, split_.held_out(), split_.held_out_weight(), &measured_);
    Regimen regimen(options_, course.steps());
    regimen.overfits = true;
    Descent descent = course.descend(start, regimen, [&](int epoch) { announce_epoch(problem_, regimen, epoch); });
    if (descent.theta.empty()) {
      throw NoFitError(why_no_fit(problem_, std::nullopt, report.starts));
    }
    return outcome_of(data_, split_, request, regimen, std::move(descent), report);
  }

 private:
  /// A scale would shrink for as long as the training lasted.
  void check_scatter() const {
    for (const Factor& factor : problem_.layout.factors) {
      const FamilyTraits& traits = factor.family->traits;
      const std::span<const double> values = sample_.slot(factor.first_data);
      if (traits.continuous() && !traits.fixed && traits.parameter_count > 1 &&
          std::ranges::min(values) == std::ranges::max(values)) {
        throw NoFitError(
            fmt::format("no valid fit for {}: it has one value in the training rows, so the likelihood has no maximum",
                        problem_.structure.design.responses[factor.response].name));
      }
    }
  }

  /// The strengths and degrees of freedom of penalties are those of the skeleton's fit, which is then the first start.
  std::optional<Vector> choose_strengths() {
    if (skeleton_.penalties.empty()) {
      return std::nullopt;
    }
    Likelihood all(skeleton_, data_.engine, data_.threads, data_.weighting);
    const auto find = [&](const Options& own, Hints hints) { return search(bare_rows_, own, std::move(hints)); };
    Vector theta = find_and_tune(skeleton_, all, bare_rows_, {.seed = options_.seed}, {}, find).best.theta;
    problem_.strengths = skeleton_.strengths;
    problem_.strengths.tilt.resize(skeleton_.strengths.tilt.empty() ? 0 : problem_.map.size());
    return theta;
  }

  [[nodiscard]] int count_starts(bool given) const {
    const auto like_last = [&](int k) { return problem_.interchangeable(k, problem_.k() - 1); };
    const bool alike = problem_.k() == 1 || (problem_.scaling.responses.size() == 1 &&
                                             std::ranges::all_of(std::views::iota(0, problem_.k()), like_last));
    return options_.starts > 0 ? options_.starts : given || alike ? 1 : raced_starts;
  }

  /// A few steps of EM, unless they lead to a collapse.
  [[nodiscard]] Vector improved(Vector theta) const {
    Ascent ascent(theta);
    complete(ascent, sample_.objective(), {.max_iterations = skeleton_iterations, .smoothing = search_smoothing});
    return ascent.alive() && !ascent.theta.empty() ? std::move(ascent.theta) : std::move(theta);
  }

  /// The first steps would throw a very narrow component off its rows, for good.
  [[nodiscard]] Vector widened(Vector theta) const {
    for (const Factor& factor : skeleton_.layout.factors) {
      // Only a response of location-scale families is standardised.
      if (factor.family->traits.fixed || skeleton_.scaling.responses[factor.response].scale == 1) {
        continue;
      }
      if (const auto& terms = skeleton_.map.engine()[skeleton_.layout.intercept(factor.first_predictor + 1)].terms;
          terms.size() == 1 && terms[0].weight == 1) {
        theta[terms[0].parameter] = std::fmax(theta[terms[0].parameter], std::log(least_scale));
      }
    }
    return theta;
  }

  std::vector<Vector> make_all_starts(const Hints& hints) {
    const std::optional<Vector> tuned = choose_strengths();
    const Sketcher sketcher(sample_);
    const bool labelled = problem_.layout.given_slots >= 0;
    const int count = count_starts(hints.start || labelled);
    std::vector<Vector> starts;
    if (hints.start || labelled || tuned) {
      starts.push_back(hints.start ? *hints.start : labelled ? start_from_shares(sketcher) : *tuned);
    }
    // A component that starts with few rows seldom gains any, so most starts are even.
    while (std::ssize(starts) < count) {
      const auto number = static_cast<int>(starts.size());
      const auto kind = number % 3 < 2 ? std::optional(even_partition) : std::nullopt;
      starts.push_back(
          widened(improved(make_starts(sketcher, options_.seed, number, 1, SmallGroups::filled_up, kind)[0])));
    }
    for (std::uint32_t number = 0; number < starts.size(); ++number) {
      Vector& start = starts[number];
      if (std::ranges::all_of(start | std::views::drop(problem_.map.structured()), [](double x) { return x == 0; })) {
        start = with_weights(problem_, std::move(start), {options_.seed, Purpose::weights, number});
      }
    }
    return starts;
  }

  /// Trains all on the sample for a while, and then the better half for longer. The winner is returned as it began,
  /// since the race may have taken it past its best epoch.
  Vector race(std::vector<Vector> starts, TrainingRequest request) const {
    struct Runner {
      std::size_t number;
      Vector theta;
      double loss;
    };
    if (starts.size() == 1) {
      return std::move(starts[0]);
    }
    problem_.announce(0.1, fmt::format("racing {} starts", starts.size()));
    request.batch_rows = std::min<Row>(request.batch_rows, 128);
    Course course(measured_, std::move(request));
    Regimen regimen(options_, course.steps());
    regimen.schedule = RateSchedule::plateau;
    regimen.patience = 0;
    std::vector<Runner> field;
    field.reserve(starts.size());
    for (std::size_t number = 0; number < starts.size(); ++number) {
      field.push_back({number, starts[number], 0});
    }
    for (int round = 1; field.size() > 1; ++round) {
      regimen.epochs = static_cast<int>(std::ceil(round * first_round_steps / static_cast<double>(course.steps())));
      for (Runner& runner : field) {
        const Descent descent = course.descend(runner.theta, regimen);
        runner = descent.theta.empty() ? Runner{runner.number, runner.theta, HUGE_VAL}
                                       : Runner{runner.number, descent.theta, descent.best().loss};
      }
      std::ranges::stable_sort(field, {}, &Runner::loss);
      field.resize(field.size() / 2);
    }
    return std::move(starts[field[0].number]);
  }

  Problem& problem_;
  Problem& skeleton_;
  Likelihood& data_;
  const Options& options_;
  Split split_;
  Likelihood& rows_;      ///< Those that are trained on.
  Likelihood bare_rows_;  ///< The same for the skeleton.
  Sample sample_;         ///< Of those.
  Likelihood measured_;   ///< The sample's rows, for the whole problem.
};

}  // namespace

Vector with_weights(const Problem& problem, Vector theta, RandomKey key) {
  Vector coefficients(problem.layout.coefficients);
  draw_weights(problem.layout, key, coefficients);
  theta.resize(problem.map.structured());
  for (const Reported& entry : problem.map.reported() | std::views::drop(theta.size())) {
    theta.push_back(coefficients[entry.coefficients[0]]);
  }
  return theta;
}

SearchResult train_networks(Problem& problem, Problem& skeleton, Likelihood& data, Options options, const Hints& hints,
                            const Engine* validation) {
  options = with_default_split(std::move(options), data, validation);
  return NetworkTraining(problem, skeleton, data, options, validation).run(hints);
}

}  // namespace cumix
