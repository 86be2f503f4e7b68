#include "host/search/search.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "cumix/error.hpp"
#include "host/search/race.hpp"
#include "host/search/starts.hpp"
#include "host/solvers/finish.hpp"

namespace cumix {
namespace {

/// Small data has the most maxima, and makes each start cheap.
int default_starts(const Problem& problem, int rows) {
  if (problem.components() == 1) {
    return 1;
  }
  const double work = (rows + 100.0) * (problem.layout.coefficients + 10.0 * problem.components());
  const double wanted = 1.5e7 / work;
  return static_cast<int>(std::clamp(wanted, work > 2e7 ? 10.0 : 20.0, 40.0 * problem.components()));
}

std::string stop_reason(const Ascent& ascent, const Problem& problem, const Options& options) {
  if (ascent.status == Status::iteration_limit) {
    return fmt::format("it reached the limit of {} iterations", options.max_iterations);
  }
  if (ascent.status == Status::stalled) {
    return "no step raised the log-likelihood further, though its gradient was not yet zero";
  }
  return problem.kinked()                        ? "the log-likelihood stopped changing at an exact vertex"
         : problem.map.size() > dense_parameters ? "the gain expected of another step fell below the tolerance"
                                                 : "the Newton decrement fell below the tolerance";
}

class Search {
 public:
  Search(Objective& data, const Options& options)
      : data_(data),
        problem_(data.problem),
        options_(options),
        automatic_(options.solver == "auto"),
        rows_(sample_rows(problem_, data.engine)),
        racing_{automatic_               ? Method::accelerated_em
                : options.solver == "em" ? Method::em
                                         : Method::lbfgs,
                std::fmax(1e-4, options.tolerance), std::min(options.max_iterations, automatic_ ? 200 : 1000),
                search_smoothing} {
    report_.solver = options.solver;
  }

  SearchResult run() {
    draw_sample({});
    starts_ = options_.starts > 0 ? options_.starts : default_starts(problem_, sample_->rows());
    race_starts(starts_);
    if (rows_ < data_.engine.rows() && (problem_.components() > 1 || pool_.empty())) {
      add_worst_rows();
    }
    for (int attempt = 0; attempt < 4; ++attempt) {
      if (automatic_ && problem_.components() > 1) {
        try_moves();
      }
      if (std::optional<Candidate> best = finish_best()) {
        report_.starts_at_best = best->starts;
        report_.iterations = best->ascent.iterations;
        report_.stop_reason = stop_reason(best->ascent, problem_, options_);
        return {std::move(best->ascent), report_};
      }
      if (options_.starts == 0 && attempt < 3) {
        race_starts(starts_ << attempt);
      }
    }
    throw NoFitError(why_no_fit());
  }

 private:
  void announce(double fraction, std::string stage) const {
    if (options_.progress) {
      options_.progress({std::move(stage), fraction});
    }
  }

  void draw_sample(std::span<const Row> certain) {
    sketcher_.reset();
    sample_.reset();
    sample_ = std::make_unique<Sample>(data_, rows_, RandomKey{options_.seed, Purpose::subsample}, certain);
    sketcher_ = std::make_unique<Sketcher>(*sample_);
  }

  /// Races new ascents against the pool of maxima, and leaves the best in it.
  void race_against_pool(std::vector<Vector> thetas, int starts_each) {
    const int finalists = std::max(4, static_cast<int>(thetas.size()) / 8);
    std::vector<Candidate> candidates = std::move(pool_);
    int known = 0;
    for (const Candidate& candidate : candidates) {
      known += candidate.starts;
    }
    for (Vector& theta : thetas) {
      candidates.push_back({Ascent(std::move(theta)), starts_each});
    }
    const auto places = static_cast<int>(candidates.size() - thetas.size()) + finalists;
    RaceResult result = race(std::move(candidates), sample_->objective(), racing_, places);
    pool_ = std::move(result.finished);
    for (const Candidate& candidate : pool_) {
      known -= candidate.starts;
    }
    report_.starts_finished -= starts_each * known;
    pool_.erase(pool_.begin() + std::min<std::ptrdiff_t>(std::ssize(pool_), 5), pool_.end());
    for (Candidate& candidate : result.failed) {
      note_failure(std::move(candidate));
    }
  }

  void note_failure(Candidate candidate) {
    if (candidate.ascent.status == Status::collapsed) {
      report_.starts_collapsed += candidate.starts;
      if (!failure_ || candidate.ascent.value > failure_->value) {
        failure_ = std::move(candidate.ascent);
      }
    }
  }

  void race_starts(int count) {
    announce(0.1, fmt::format("racing {} starts", count));
    race_against_pool(make_starts(*sketcher_, options_.seed, report_.starts, count), 1);
    report_.starts += count;
  }

  /// A random subsample misses a rare component. So the next one also has all the rows that the best fit explains
  /// worst.
  void add_worst_rows() {
    if (pool_.empty() && !failure_) {
      return;
    }
    draw_sample(data_.worst_rows(pool_.empty() ? failure_->theta : pool_[0].ascent.theta, rows_ / 8));
    for (Candidate& candidate : pool_) {
      candidate.ascent = candidate.ascent.resumed();
      candidate.ascent.iterations = 0;
    }
    race_against_pool({}, 0);
    if (pool_.empty()) {
      race_starts(starts_);
    }
  }

  /// Goes on while moves from the best fit find a better one, and for longer if few starts agreed on it.
  void try_moves() {
    const int count = std::max(starts_ / 2, options_.starts > 0 ? 0 : problem_.components());
    const bool agreed = !pool_.empty() && 5 * pool_[0].starts >= starts_;
    int patience = (agreed ? 1 : 2) + problem_.components() / 4;
    for (int round = 0; round < 4 + 3 * problem_.components() && patience > 0 && count > 0 && !pool_.empty(); ++round) {
      announce(0.7 - 0.6 / (round + 2), fmt::format("split-and-merge moves, round {}", round + 1));
      const double before = pool_[0].ascent.score();
      race_against_pool(make_moves(*sketcher_, pool_[0].ascent.theta, options_.seed, report_.moves, count), 0);
      report_.moves += count;
      // On a subsample, a gain of a few units is as likely to be noise.
      const Weighting& weighting = sample_->objective().weighting;
      const double worthwhile = weighting.stands_for > 1 ? 3 * weighting.unit() : same_maximum(sample_->objective());
      patience -= pool_[0].ascent.score() < before + worthwhile ? 1 : 0;
    }
  }

  /// Finishes on all rows those in the pool that might be best there, and empties it.
  std::optional<Candidate> finish_best() {
    std::vector<Candidate> pool = std::exchange(pool_, {});
    const Weighting& weighting = sample_->objective().weighting;
    const double doubt = weighting.unit() * (weighting.stands_for > 1 ? 5 + 0.25 * problem_.map.size() : 1);
    std::optional<Candidate> best;
    double leader = -HUGE_VAL;
    int finished = 0;
    for (Candidate& candidate : pool) {
      if (best && ((finished >= 3 && weighting.stands_for > 1) || candidate.ascent.score() < leader - doubt)) {
        break;
      }
      announce(0.95 - 0.4 / (finished + 2), "finishing on all rows");
      const double sample_value = candidate.ascent.value;
      candidate.ascent = finished_on_all_rows(candidate.ascent);
      if (!candidate.ascent.alive()) {
        note_failure(std::move(candidate));
        continue;
      }
      ++finished;
      leader = std::fmax(leader, sample_value - candidate.ascent.health.penalty);
      const double lead = best ? candidate.ascent.score() - best->ascent.score() : HUGE_VAL;
      if (std::fabs(lead) < same_maximum(data_)) {
        best->starts = candidate.starts += best->starts;
      }
      if (lead > 0) {
        best = std::move(candidate);
      }
    }
    return best;
  }

  Ascent finished_on_all_rows(const Ascent& near) {
    Ascent ascent = near.resumed();
    AscentSettings settings{automatic_ ? Method::newton : racing_.method, options_.tolerance, options_.max_iterations};
    if (automatic_ && rows_ < data_.engine.rows() && problem_.map.size() <= dense_parameters) {
      Objective& sample = sample_->objective();
      const auto metric =
          newton_metric(sample, near.health, sample.evaluate(near.theta, {Curvature::observed}, search_smoothing));
      ascent.information = metric->definite() ? metric : nullptr;
    }
    // A sample of all the rows has the same likelihood, and knows which rows are distinct.
    finish(ascent, rows_ < data_.engine.rows() ? data_ : sample_->objective(), settings);
    return ascent;
  }

  [[nodiscard]] std::string why_no_fit() const {
    std::string names;
    for (const ResponseColumns& response : problem_.structure.design.responses) {
      names += (names.empty() ? "" : " and ") + response.name;
    }
    const std::string_view single = problem_.precision == Precision::float32 ? ", or try --precision double" : "";
    if (!failure_) {
      return fmt::format("no valid fit for {}: the likelihood was not finite at any start; look for extreme values{}",
                         names, single);
    }
    if (problem_.components() == 1) {
      return fmt::format(
          "no valid fit for {}: the model fits it exactly, in all rows or in all that share a scale, so the "
          "likelihood has no maximum; use fewer terms{}",
          names, single);
    }
    const std::string cause = failure_->health.collapse == Collapse::few_rows
                                  ? fmt::format("too few distinct rows for its {} parameters",
                                                own_parameters(problem_, failure_->health.suspect))
                                  : "rows that it fits exactly";
    return fmt::format(
        "no valid fit of {} components for {}: in each of {} starts a component collapsed onto {}. Ties, "
        "outliers or too little data cause this; use a smaller -k or another family{}",
        problem_.components(), names, report_.starts, cause, single);
  }

  Objective& data_;
  const Problem& problem_;
  const Options& options_;
  bool automatic_;
  Row rows_;
  AscentSettings racing_;
  int starts_ = 0;
  std::unique_ptr<Sample> sample_;
  std::unique_ptr<Sketcher> sketcher_;
  std::vector<Candidate> pool_;    ///< The best distinct maxima on the sample, in order.
  std::optional<Ascent> failure_;  ///< The highest of those that collapsed.
  SearchReport report_;
};

}  // namespace

SearchResult search(Objective& data, const Options& options) { return Search(data, options).run(); }

}  // namespace cumix
