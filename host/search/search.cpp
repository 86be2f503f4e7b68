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

/// Some seconds of a core, in the units of Objective::work. Past this, a search does only what is likely to pay.
constexpr double ample_work = 2e10;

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
    const double work_limit = sample_->objective().work() + ample_work * std::fmax(1, options_.starts / 10.0);
    for (int round = 0; round < 4 + 3 * problem_.components() && patience > 0 && count > 0 && !pool_.empty() &&
                        sample_->objective().work() < work_limit;
         ++round) {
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

  /// The subsample's information at the best maximum, if that is the only contender and the information is definite.
  /// Otherwise the subsample says too little, and the contenders race on all rows, which leaves their health renewed.
  std::shared_ptr<const Information> leave_subsample(std::vector<Candidate>& pool) {
    Objective& sample = sample_->objective();
    const double threshold = pool[0].ascent.score() - sample.weighting.unit() * (5 + 0.25 * problem_.map.size());
    const auto contenders =
        std::ranges::count_if(pool, [&](const Candidate& c) { return c.ascent.score() > threshold; });
    if (contenders == 1 && automatic_ && problem_.map.size() <= dense_parameters) {
      const Ascent& best = pool[0].ascent;
      auto metric =
          newton_metric(sample, best.health, sample.evaluate(best.theta, {Curvature::observed}, search_smoothing));
      if (metric->definite()) {
        return metric;
      }
    }
    std::vector<Candidate> field;
    for (const Candidate& candidate : std::span(pool).first(contenders)) {
      field.push_back({candidate.ascent.resumed(), candidate.starts});
      field.back().ascent.iterations = 0;
    }
    AscentSettings settings = racing_;
    settings.tolerance = std::fmax(settings.tolerance, 1e-2);
    RaceResult result = race(std::move(field), data_, settings, 1);
    pool.erase(pool.begin(), pool.begin() + contenders);
    pool.insert(pool.begin(), result.finished.begin(), result.finished.end());
    for (Candidate& candidate : result.failed) {
      note_failure(std::move(candidate));
    }
    return nullptr;
  }

  /// Finishes those in the pool that might be best, and empties it.
  std::optional<Candidate> finish_best() {
    announce(0.7, "finishing on all rows");
    std::vector<Candidate> pool = std::exchange(pool_, {});
    const bool subsampled = rows_ < data_.engine.rows();
    std::shared_ptr<const Information> metric = subsampled && !pool.empty() ? leave_subsample(pool) : nullptr;
    // A sample of all the rows has the same likelihood, and knows which rows are distinct.
    Objective& objective = subsampled ? data_ : sample_->objective();
    std::optional<Candidate> best;
    for (Candidate& candidate : pool) {
      if (best && (subsampled || candidate.ascent.score() < best->ascent.score() - objective.weighting.unit() ||
                   (objective.work() > ample_work && best->ascent.health.penalty == 0))) {
        break;
      }
      candidate.ascent = candidate.ascent.resumed();
      candidate.ascent.information = std::exchange(metric, nullptr);
      candidate.ascent.iterations = subsampled ? 0 : candidate.ascent.iterations;
      finish(candidate.ascent, objective,
             {automatic_ ? Method::newton : racing_.method, options_.tolerance, options_.max_iterations});
      if (!candidate.ascent.alive()) {
        note_failure(std::move(candidate));
        continue;
      }
      const double lead = best ? candidate.ascent.score() - best->ascent.score() : HUGE_VAL;
      if (std::fabs(lead) < same_maximum(objective)) {
        best->starts = candidate.starts += best->starts;
      }
      if (lead > 0) {
        best = std::move(candidate);
      }
    }
    return best;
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
