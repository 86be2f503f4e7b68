#include "host/inference/component_test.hpp"

#include <algorithm>
#include <cmath>

#include "host/search/race.hpp"
#include "host/search/starts.hpp"
#include "host/solvers/refit.hpp"
#include "host/solvers/solver.hpp"

namespace cumix {
namespace {

constexpr int random_starts = 6;
constexpr int split_starts = 6;

/// Replicate 0 is the data.
class Replicates {
 public:
  Replicates(Likelihood& data, const Vector& theta, const Problem& larger, const Options& options)
      : data_(data),
        theta_(theta),
        larger_(larger),
        seed_(options.seed),
        settings_(Solver({.seed = options.seed}).racing),
        first_slot_(static_cast<int>(larger.structure.design.columns.size() + larger.storage.labels.size())) {
    settings_.tolerance = 1e-3;
  }

  /// Twice the gain for each replicate from `first` on; NaN where either model has no valid fit.
  Vector statistics(int first, int count) {
    std::vector<Output> draws(larger_.scaling.responses.size());
    for (int response = 0; response < draws.size(); ++response) {
      draws[response] = {Output::Kind::functional, response, Functional::draw};
    }
    draws.push_back({Output::Kind::drawn_cluster});
    std::vector<Vector> responses(count);
    for (int i = first == 0 ? 1 : 0; i < count; ++i) {
      responses[i] = data_.outputs(theta_, draws, {seed_, Purpose::simulation, static_cast<std::uint32_t>(first + i)});
    }
    const VariantEditor edit = [&](int i, std::span<double> values) { observe(responses[i], values); };
    Vector result;
    for_each_batch(data_, first_slot_, count, edit, [&](Likelihood& batch, int done, int variants) {
      std::vector<std::vector<Candidate>> null(variants);
      std::vector<std::vector<Candidate>> alternative(variants);
      for (int variant = 0; variant < variants; ++variant) {
        null[variant].push_back({Ascent(theta_, variant)});
      }
      const std::vector<RaceResult> null_fits = race(std::move(null), batch, settings_, 1);
      for (int variant = 0; variant < variants; ++variant) {
        if (const std::vector<Candidate>& fits = null_fits[variant].finished; !fits.empty()) {
          for (Vector& start : starts_for(responses[done + variant], fits[0].ascent.theta)) {
            alternative[variant].push_back({Ascent(std::move(start), variant)});
          }
        }
      }
      Likelihood larger(larger_, batch.engine, batch.threads, batch.weighting);
      const std::vector<RaceResult> larger_fits = race(std::move(alternative), larger, settings_, 2);
      for (int variant = 0; variant < variants; ++variant) {
        const std::vector<Candidate>& fits = larger_fits[variant].finished;
        result.push_back(fits.empty()
                             ? NAN
                             : std::fmax(0, 2 * (fits[0].ascent.value - null_fits[variant].finished[0].ascent.value)));
      }
    });
    return result;
  }

 private:
  /// Puts simulated responses, if there are any, in the place of the stored ones, as make_recipe would have stored
  /// them. The components that they were drawn from follow them.
  void observe(const Vector& responses, std::span<double> values) const {
    const Row rows = data_.engine.rows();
    const Structure& null = data_.problem.structure;
    const bool exclusive = null.exclusive();
    double* slots = values.data();
    for (const auto& [response, family, mass, column] : larger_.storage.observations) {
      for (Row row = 0; row < rows && !responses.empty(); ++row) {
        const double y = responses[response * rows + row];
        const int drawn_mass = static_cast<int>(responses[responses.size() - rows + row]) - null.k();
        double observed[max_family_data];
        for (int j = 0; j < family->traits.data_count; ++j) {
          observed[j] = slots[j * rows + row];
        }
        if (mass >= 0) {
          const bool hit = exclusive ? drawn_mass == mass : y == null.inflate[mass];
          family->observe(y, hit ? larger_.scaling.responses[response].scale : 0, observed);
        } else {
          family->observe(drawn_mass >= 0 ? stand_in_response(family->traits).value_or(y) : y, family->trials(observed),
                          observed);
        }
        for (int j = 0; j < family->traits.data_count; ++j) {
          slots[j * rows + row] = observed[j];
        }
      }
      slots += family->traits.data_count * rows;
    }
  }

  [[nodiscard]] std::vector<Vector> starts_for(const Vector& responses, const Vector& null_theta) const {
    const auto engine =
        data_.engine.vary(first_slot_, 1, [&](int /*only*/, std::span<double> values) { observe(responses, values); });
    const Likelihood objective(larger_, *engine, data_.threads, data_.weighting);
    const Sample sample(objective, std::min<Row>(sample_rows(larger_, *engine), 2000 + 25 * larger_.map.size()),
                        {seed_});
    const Sketcher sketcher(sample);
    std::vector<Vector> starts = make_starts(sketcher, seed_, 0, random_starts);
    std::ranges::move(make_splits(sketcher, data_.problem, null_theta, seed_, split_starts),
                      std::back_inserter(starts));
    return starts;
  }

  Likelihood& data_;
  const Vector& theta_;
  const Problem& larger_;
  std::uint64_t seed_;
  AscentSettings settings_;
  int first_slot_;
};

}  // namespace

std::optional<ComponentTest> test_one_more(Likelihood& data, const Vector& theta, const Problem& larger,
                                           const Options& options) {
  Replicates replicates(data, theta, larger, options);
  const auto together = static_cast<int>(std::clamp<Row>(1'000'000 / data.engine.rows(), 1, 128));
  Vector statistics;
  for (int first = 0; first <= options.test_k; first += together) {
    larger.announce(1.0 * first / options.test_k, "testing one more component");
    std::ranges::copy(replicates.statistics(first, std::min(together, options.test_k + 1 - first)),
                      std::back_inserter(statistics));
    if (larger.stopped() || std::isnan(statistics[0])) {
      return std::nullopt;
    }
  }
  const auto valid = std::ranges::count_if(statistics, [](double statistic) { return !std::isnan(statistic); });
  const auto as_large = std::ranges::count_if(statistics, [&](double statistic) { return statistic >= statistics[0]; });
  return ComponentTest{statistics[0], static_cast<double>(as_large) / static_cast<double>(valid),
                       static_cast<int>(valid) - 1};
}

}  // namespace cumix
