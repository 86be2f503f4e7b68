#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "host/model/problem.hpp"
#include "kernels/parallel.hpp"

namespace cumix {

/// The sums of one pass at one theta. A view, valid during the call that delivers it.
class Evaluation {
 public:
  Evaluation(const Problem& problem, const PassPlan& plan, std::span<const double> sums, const Vector* theta = nullptr,
             double log_prior = 0)
      : problem_(&problem), plan_(&plan), sums_(sums), theta_(theta), log_prior_(log_prior) {}

  [[nodiscard]] const SumRequest& request() const { return plan_->request; }
  [[nodiscard]] bool finite() const;

  /// Of the standardised responses.
  [[nodiscard]] double log_likelihood() const { return sums_[0]; }
  /// With the prior, and less the entropy penalty. The gradient is of this.
  [[nodiscard]] double value() const { return sums_[0] + log_prior_ - plan_->layout.entropy * entropy(); }

  [[nodiscard]] double log_prior() const { return log_prior_; }

  /// 0 without that penalty.
  [[nodiscard]] double entropy() const { return plan_->sums.entropy < 0 ? 0 : sums_[plan_->sums.entropy]; }

  /// In the frame of the problem's Manifold, and zero where it is frozen.
  [[nodiscard]] Vector gradient() const;
  [[nodiscard]] std::span<const double> engine_gradient() const {
    return sums_.subspan(SumIndex::gradient, problem_->layout.coefficients);
  }

  [[nodiscard]] double tally(int component, Tally which) const { return sums_[plan_->sums.tally(component, which)]; }

  /// For scoring: the sum of the predictor's M-step weights.
  [[nodiscard]] double scoring_weight(int predictor) const { return sums_[plan_->sums.curvature[predictor].offset]; }

  /// For scoring: adds a multiple of the listed rows and columns of the predictor's block, which is over
  /// `column_block`.
  void add_scoring_block(int predictor, int column_block, std::span<const int> entries, double factor,
                         Matrix& block) const;

  /// For scoring: one line of an indexed term's LevelSums; empty past the last.
  [[nodiscard]] std::span<const double> level_sums(int predictor, int term, int line) const;

  /// For scoring: the sums of the statistics of the family that has this first predictor.
  [[nodiscard]] std::span<const double> statistics(int predictor) const {
    return sums_.subspan(plan_->sums.statistics[predictor]);
  }

  /// For observed or outer curvature: all of it, over the free parameters.
  [[nodiscard]] Matrix information() const;

 private:
  const Problem* problem_;
  const PassPlan* plan_;
  std::span<const double> sums_;
  const Vector* theta_;
  double log_prior_;
};

/// Where, and on which variant of the rows, to evaluate.
struct Point {
  const Vector* theta = nullptr;
  int variant = 0;
  RandomKey key;  ///< If the pass draws.
};

/// How an engine's rows are weighted.
struct Weighting {
  double total = 0;
  double mean = 1;        ///< The mean case weight of the data.
  double stands_for = 1;  ///< In a subsample: rows of the data for each row drawn.

  /// What a difference of 1 in the log-likelihood of unweighted data becomes. Weights under 1 shrink the whole
  /// likelihood, and a subsample knows it only so well.
  [[nodiscard]] double unit() const { return std::min(1.0, mean) * stands_for; }
};

/// The log-likelihood of a Problem on an engine's rows. Both must outlive it.
class Likelihood {
 public:
  Likelihood(const Problem& problem, const Engine& engine, int threads, Weighting weighting)
      : problem(problem), engine(engine), threads(threads), weighting(weighting) {}

  const Problem& problem;
  const Engine& engine;
  const int threads;
  const Weighting weighting;

  /// Evaluates all the points in as few passes as memory allows, and calls visit(index, evaluation) for each. Calls
  /// for different indices may run at the same time.
  void evaluate(std::span<const Point> points, SumRequest request, double smoothing,
                const std::function<void(std::size_t, const Evaluation&)>& visit);

  /// One theta. The result is valid until the next call.
  Evaluation evaluate(const Vector& theta, SumRequest request, double smoothing = 0);

  /// Likewise for a batch: the rows from `first` to `end`, which are whole groups, with so much of the prior.
  Evaluation evaluate_rows(const Vector& theta, Row first, Row end, double prior_share, RandomKey dropout);

  /// The log-likelihood on the user's scale, from that of the standardised responses in rows of so much weight.
  [[nodiscard]] double user_scale(double log_likelihood, double weight) const;

  /// For all stored rows, output after output.
  [[nodiscard]] Vector outputs(const Vector& theta, std::span<const Output> outputs, RandomKey key = {}) const;

  /// The rows with the lowest log density, each on its own.
  [[nodiscard]] std::vector<Row> worst_rows(const Vector& theta, Row count) const;

  /// The M-step's request: whole blocks, unless they would cost many times the rest of the pass.
  [[nodiscard]] SumRequest scoring_request() const;

  /// Rows times sums, over all evaluations so far: a measure of effort that is the same on every machine. A core does
  /// about 5e9 a second.
  [[nodiscard]] double work() const { return work_; }

 private:
  Pass& run(std::span<const Point> points, SumRequest request, double smoothing);
  Evaluation with_prior(const PassPlan& plan, std::size_t set, const Vector& theta, double share);
  Pass& pass(SumRequest request);

  /// The latest pass of one request at one point. A solver, the choice of penalties and the standard errors each start
  /// where the last has ended.
  struct Latest {
    Vector coefficients;
    double smoothing = 0;
    Vector sums;
  };

  std::map<SumRequest, std::unique_ptr<Pass>> passes_;
  std::map<SumRequest, Latest> latest_;
  Vector coefficients_;
  Vector theta_;  ///< Of the latest single evaluation.
  Vector sums_;
  double work_ = 0;
};

}  // namespace cumix
