#include "host/search/search.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "cumix/error.hpp"
#include "host/search/no_fit.hpp"
#include "host/search/race.hpp"
#include "host/search/split_merge.hpp"
#include "host/search/starts.hpp"
#include "host/solvers/finish.hpp"
#include "host/solvers/solver.hpp"

namespace cumix {
namespace {

/// Some seconds of a core, in the units of Likelihood::work. Past this, a search does only what is likely to pay.
constexpr double ample_work = 2e10;

/// From one subsample to the next, up to a size that is small beside the rows.
constexpr Row growth = 8;
constexpr Row most_sample_cells = 4'000'000;

/// That of one pass, in the same units.
double pass_work(const Problem& problem, int rows) {
  return (rows + 100.0) * (row_coefficients(problem.layout) + 10.0 * problem.components());
}

class Search {
 public:
  Search(Likelihood& data, const Options& options, Hints hints)
      : data_(data),
        problem_(data.problem),
        options_(options),
        solver_(options),
        hints_(std::move(hints)),
        rows_(sample_rows(problem_, data.engine)) {
    report_.solver = options.solver;
  }

  SearchResult run() {
    draw_sample({});
    if (problem_.layout.given_slots >= 0 && !hints_.start) {
      hints_.start = m_step_of_given_shares();
    }
    const bool lone_start = hints_.start && options_.starts <= 1;
    if (lone_start && (solver_.moves != Solver::Moves::ranked || hints_.rough)) {
      return climb_from(*hints_.start);
    }
    starts_ = options_.starts > 0 ? options_.starts : default_starts(problem_, sample_->rows());
    if (lone_start) {
      report_.starts = 1;
      race_against_pool({*hints_.start}, 1);
    } else {
      race_first_starts();
    }
    for (int attempt = 0; attempt < 4; ++attempt) {
      if (!problem_.stopped() && !sample_->whole() && (problem_.components() > 1 || pool_.empty())) {
        add_worst_rows();
      }
      if (solver_.moves == Solver::Moves::random && problem_.k() > 1) {
        try_moves();
        try_nudges();
      } else if (solver_.moves == Solver::Moves::ranked) {
        try_ranked_moves();
      }
      if (std::optional<Candidate> best = finish_best()) {
        refuse_if_rounding_decides(best->ascent);
        return result_of(std::move(*best));
      }
      if (problem_.stopped()) {
        break;
      }
      if (attempt < 3) {
        try_harder(attempt);
      }
    }
    throw NoFitError(why_no_fit(problem_, failure_, report_.starts));
  }

 private:
  SearchResult result_of(Candidate best) {
    report_.starts_at_best = best.starts;
    report_.iterations = static_cast<int>(best.ascent.trace.size()) - 1;
    report_.stop_reason = solver_.stop_reason(best.ascent, problem_);
    return {std::move(best.ascent), report_};
  }

  Vector m_step_of_given_shares() {
    Ascent ascent(start_from_shares(*sketcher_));
    const Vector rough = ascent.trial;
    complete(
        ascent, sample_->objective(),
        {.method = Method::em, .max_iterations = 12, .smoothing = search_smoothing, .assignment = Assignment::given});
    return ascent.alive() ? ascent.theta : rough;
  }

  /// The maximum that one start leads to, on all rows.
  SearchResult climb_from(const Vector& start) {
    Likelihood& objective = sample_->whole() ? sample_->objective() : data_;
    Candidate only{Ascent(start)};
    if (hints_.rough) {
      AscentSettings settings = solver_.racing;
      settings.tolerance = sample_->whole() ? 0.01 : 0.1;
      settings.max_iterations = std::min(settings.max_iterations, 50);
      complete(only.ascent, objective, settings);
    } else if (solver_.finishing.method == Method::newton) {
      complete(only.ascent, objective, solver_.racing);
      only.ascent = only.ascent.alive() ? only.ascent.resumed() : only.ascent;
    }
    if (only.ascent.alive() && !hints_.rough) {
      finish(only.ascent, objective, solver_.finishing);
    }
    if (!only.ascent.alive()) {
      throw NoFitError(fmt::format(
          "no valid fit from the given start: {}; try --starts 20",
          only.ascent.status == Status::collapsed ? "a component collapsed" : "its likelihood is not finite"));
    }
    report_.starts = report_.starts_finished = 1;
    return result_of(std::move(only));
  }

  void race_first_starts() {
    std::vector<Vector> thetas;
    if (hints_.start) {
      thetas.push_back(*hints_.start);
    }
    if (hints_.smaller != nullptr) {
      std::ranges::move(
          make_splits(*sketcher_, *hints_.smaller, hints_.smaller_theta, options_.seed, std::max(1, starts_ / 3)),
          std::back_inserter(thetas));
    }
    const int others = std::max(1, starts_ - static_cast<int>(thetas.size()));
    // Each step of a vector is dear, and clusters in several dimensions that most starts agree on are seldom wrong.
    constexpr int scouts = 16;
    if (options_.starts > 0 || problem_.structure.vectors.empty() || !thetas.empty() || others < 2 * scouts) {
      race_starts(others, std::move(thetas));
      return;
    }
    race_starts(scouts);
    if (!pool_.empty() && 3 * pool_[0].starts >= scouts) {
      starts_ = scouts;
    } else {
      race_starts(others - scouts);
    }
  }

  /// Everything collapsed. That may be the fault of a subsample, in which a rare level has too few rows to have a
  /// scale.
  void try_harder(int attempt) {
    const bool grows = !sample_->whole();
    if (grows) {
      rows_ = attempt == 2 ? data_.engine.rows() : 6 * rows_;
      draw_sample({});
    }
    race_starts(grows ? divide_up(starts_, 1 + attempt) : starts_ << attempt);
  }

  void draw_sample(std::span<const Row> certain) {
    sketcher_.reset();
    sample_.reset();
    sample_ = std::make_unique<Sample>(data_, rows_, RandomKey{options_.seed, Purpose::subsample}, certain);
    sketcher_ = std::make_unique<Sketcher>(*sample_);
  }

  /// Races new ascents against the pool of maxima, and leaves the best in it.
  void race_against_pool(std::vector<Vector> thetas, int starts_each, int least_finalists = 4) {
    const int finalists = std::max(least_finalists, static_cast<int>(thetas.size()) / 8);
    std::vector<Candidate> candidates = std::move(pool_);
    int known = 0;
    for (const Candidate& candidate : candidates) {
      known += candidate.starts;
    }
    for (Vector& theta : thetas) {
      candidates.push_back({Ascent(std::move(theta)), starts_each});
      candidates.back().ascent.stream = streams_++;
    }
    const auto places = static_cast<int>(candidates.size() - thetas.size()) + finalists;
    RaceResult result = race(std::move(candidates), sample_->objective(), solver_.racing, places);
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

  /// In single precision, a real component can be too narrow to tell from one that has collapsed.
  [[nodiscard]] bool is_lost_to_rounding(const Ascent& ascent) const {
    const Health& health = ascent.health;
    return problem_.precision == Precision::float32 && health.collapse == Collapse::no_scatter &&
           health.suspect_rows > std::max(12, 4 * own_parameters(problem_, health.suspect, ascent.theta));
  }

  void refuse_if_rounding_decides(const Ascent& best) const {
    if (best_lost_ > best.value) {
      throw NoFitError(
          "no valid fit in single precision: the best has a component that is as narrow as the rounding error; use "
          "--precision double");
    }
  }

  void note_failure(Candidate candidate) {
    if (candidate.ascent.status == Status::collapsed) {
      report_.starts_collapsed += candidate.starts;
      if (is_lost_to_rounding(candidate.ascent)) {
        best_lost_ = std::fmax(best_lost_, candidate.ascent.value);
      }
      if (!failure_ || candidate.ascent.value > failure_->value) {
        failure_ = std::move(candidate.ascent);
      }
    }
  }

  /// So many new starts, along with some others.
  void race_starts(int count, std::vector<Vector> thetas = {}) {
    problem_.announce(0.1, fmt::format("racing {} starts", count));
    std::ranges::move(make_starts(*sketcher_, options_.seed, report_.starts, count), std::back_inserter(thetas));
    report_.starts += static_cast<int>(thetas.size());
    race_against_pool(std::move(thetas), 1);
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

  [[nodiscard]] bool may_go_on(double work_limit) const {
    return sample_->objective().work() < work_limit && !problem_.stopped();
  }

  [[nodiscard]] double best_score() const { return pool_.empty() ? -HUGE_VAL : pool_[0].ascent.score(); }

  /// Where scales have covariates, a spare component nearly always collapses, however good the others are. So the best
  /// collapsed fit gets moves too, which start that component afresh.
  [[nodiscard]] bool worth_rescuing() const {
    return sketcher_->scales_vary() && failure_ && failure_->value > best_score();
  }

  /// Goes on while moves from the best fit find a better one, and for longer if few starts agreed on it.
  void try_moves() {
    const int wanted = std::max(starts_ / 2, options_.starts > 0 ? 0 : problem_.components());
    const auto count = static_cast<int>(std::fmin(
        wanted, ample_work * std::fmax(1, options_.starts / 10.0) / (8 * pass_work(problem_, sample_->rows()))));
    const bool agreed = !pool_.empty() && 5 * pool_[0].starts >= starts_;
    int patience = (agreed ? 1 : 2) + problem_.components() / 4;
    const double work_limit = sample_->objective().work() + ample_work * std::fmax(1, options_.starts / 10.0);
    for (int round = 0; round < 4 + 3 * problem_.components() && patience > 0 && count > 0 &&
                        (!pool_.empty() || worth_rescuing()) && may_go_on(work_limit);
         ++round) {
      problem_.announce(0.7 - 0.6 / (round + 2), fmt::format("split-and-merge moves, round {}", round + 1));
      const double before = best_score();
      const double failure_before = worth_rescuing() ? failure_.value().value : before;
      std::vector<Vector> thetas;
      if (!pool_.empty()) {
        thetas = make_moves(*sketcher_, pool_[0].ascent.theta, options_.seed, report_.moves, count);
      }
      if (worth_rescuing()) {
        thetas.append_range(make_moves(*sketcher_, failure_.value().theta, options_.seed, report_.moves + count, count,
                                       failure_.value().health.suspect));
      }
      report_.moves += static_cast<int>(thetas.size());
      race_against_pool(std::move(thetas), 0);
      const Weighting& weighting = sample_->objective().weighting;
      const bool nearer = worth_rescuing() && failure_.value().value > failure_before + weighting.unit() * 20;
      patience -= best_score() > before + worthwhile() || nearer ? 0 : 1;
    }
  }

  /// On a subsample, a gain of a few units is as likely to be noise.
  [[nodiscard]] double worthwhile() const {
    const Weighting& weighting = sample_->objective().weighting;
    return weighting.stands_for > 1 ? 3 * weighting.unit() : same_maximum(sample_->objective());
  }

  /// Split-and-merge EM: goes on until none of the best moves finds a higher maximum.
  void try_ranked_moves() {
    for (int round = 0; round < 10 * problem_.k() && !pool_.empty(); ++round) {
      problem_.announce(0.7 - 0.6 / (round + 2), fmt::format("split-and-merge moves, round {}", round + 1));
      const double before = best_score();
      if (!try_exchanges(*sketcher_, Vector(pool_[0].ascent.theta), options_.seed + round,
                         [&](std::vector<Vector> starts) {
                           ++report_.moves;
                           race_against_pool(std::move(starts), 0);
                           return best_score() > before + worthwhile();
                         })) {
        return;
      }
    }
  }

  /// A small component whose scale has covariates has many maxima side by side. All nudges run to the end, since a race
  /// would favour those that only fall back.
  void try_nudges() {
    constexpr int count = 24;
    const double work_limit = sample_->objective().work() + ample_work;
    for (int patience = 2; patience > 0 && sketcher_->scales_vary() && sample_->whole() && !pool_.empty() &&
                           5 * pool_[0].starts < starts_ && may_go_on(work_limit);) {
      const double before = best_score();
      race_against_pool(make_nudges(*sketcher_, pool_[0].ascent.theta, options_.seed, report_.moves, count), 0, count);
      report_.moves += count;
      patience -= best_score() > before + same_maximum(sample_->objective()) ? 0 : 1;
    }
  }

  /// How many of the pool the subsample cannot tell from the best.
  [[nodiscard]] std::ptrdiff_t count_contenders() const {
    const double margin =
        sample_->objective().weighting.unit() * (5 + 0.25 * std::fmin(problem_.df(), dense_parameters));
    return std::ranges::count_if(
        pool_, [&](const Candidate& c) { return c.ascent.score() > pool_[0].ascent.score() - margin; });
  }

  /// The subsample's information at the best maximum, if that is the only contender and the information is definite.
  /// Otherwise the subsample says too little. The contenders then race on a larger one, and at last on all rows, which
  /// leaves their health renewed.
  std::shared_ptr<const Information> leave_subsample() {
    const bool newton = solver_.finishing.method == Method::newton && problem_.has_newton();
    while (!pool_.empty() && (newton || count_contenders() > 1)) {
      if (count_contenders() == 1) {
        Likelihood& sample = sample_->objective();
        const Ascent& best = pool_[0].ascent;
        auto metric = newton_metric(sample, best.theta, best.health,
                                    sample.evaluate(best.theta, {Curvature::observed}, search_smoothing));
        if (metric->definite()) {
          return metric;
        }
      }
      if (4 * growth * rows_ > data_.engine.rows() || growth * rows_ * data_.engine.slots() > most_sample_cells ||
          problem_.stopped()) {
        break;
      }
      rows_ *= growth;
      add_worst_rows();
    }
    if (!pool_.empty()) {
      race_on_all_rows(pool_, count_contenders());
    }
    return nullptr;
  }

  void race_on_all_rows(std::vector<Candidate>& pool, std::ptrdiff_t contenders) {
    std::vector<Candidate> field;
    for (const Candidate& candidate : std::span(pool).first(contenders)) {
      field.push_back({candidate.ascent.resumed(), candidate.starts});
      field.back().ascent.iterations = 0;
    }
    AscentSettings settings = solver_.racing;
    settings.tolerance = std::fmax(settings.tolerance, 1e-2);
    RaceResult result = race(std::move(field), data_, settings, 1);
    pool.erase(pool.begin(), pool.begin() + contenders);
    pool.insert(pool.begin(), result.finished.begin(), result.finished.end());
    for (Candidate& candidate : result.failed) {
      note_failure(std::move(candidate));
    }
  }

  /// Finishes those in the pool that might be best, and empties it.
  std::optional<Candidate> finish_best() {
    problem_.announce(0.7, "finishing on all rows");
    const bool subsampled = !sample_->whole();
    std::shared_ptr<const Information> metric = subsampled ? leave_subsample() : nullptr;
    std::vector<Candidate> pool = std::exchange(pool_, {});
    // A sample of all the rows has the same likelihood, and knows which rows are distinct.
    Likelihood& objective = subsampled ? data_ : sample_->objective();
    std::optional<Candidate> best;
    for (Candidate& candidate : pool) {
      if (best && (subsampled || candidate.ascent.score() < best->ascent.score() - objective.weighting.unit() ||
                   (objective.work() > ample_work && best->ascent.health.penalty == 0))) {
        break;
      }
      candidate.ascent = candidate.ascent.resumed();
      candidate.ascent.information = std::exchange(metric, nullptr);
      candidate.ascent.iterations =
          subsampled ? 0 : std::min(candidate.ascent.iterations, solver_.finishing.max_iterations - 1);
      hints_.rough ? complete(candidate.ascent, objective, solver_.finishing)
                   : finish(candidate.ascent, objective, solver_.finishing);
      if (!candidate.ascent.alive()) {
        note_failure(std::move(candidate));
        continue;
      }
      const double lead = best ? candidate.ascent.score() - best->ascent.score() : HUGE_VAL;
      if (best && std::fabs(lead) < same_maximum(objective)) {
        best->starts = candidate.starts += best->starts;
      }
      if (lead > 0) {
        best = std::move(candidate);
      }
    }
    return best;
  }

  Likelihood& data_;
  const Problem& problem_;
  const Options& options_;
  Solver solver_;
  Hints hints_;
  Row rows_;
  int starts_ = 0;
  std::uint32_t streams_ = 0;
  std::unique_ptr<Sample> sample_;
  std::unique_ptr<Sketcher> sketcher_;
  std::vector<Candidate> pool_;    ///< The best distinct maxima on the sample, in order.
  std::optional<Ascent> failure_;  ///< The highest of those that collapsed.
  double best_lost_ = -HUGE_VAL;   ///< The highest value of one that is_lost_to_rounding.
  SearchReport report_;
};

}  // namespace

// Small data has the most maxima, and makes each start cheap.
int default_starts(const Problem& problem, int rows) {
  if (problem.k() == 1) {
    // All that is open is how many of their counts the point masses take.
    return problem.components() == 1 || problem.structure.exclusive() ? 1 : 4;
  }
  const double work = pass_work(problem, rows);
  const double wanted = 1.5e7 / work;
  return static_cast<int>(
      std::clamp(wanted, work > 2e7 ? std::clamp(ample_work / work, 2.0, 10.0) : 20.0, 40.0 * problem.components()));
}

SearchResult search(Likelihood& data, const Options& options, Hints hints) {
  return Search(data, options, std::move(hints)).run();
}

}  // namespace cumix
