#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "host/model/penaliser.hpp"
#include "host/solvers/ascent.hpp"

namespace cumix {

/// The information at a point, as a matrix over the free parameters. A density with a kink has no useful second
/// derivative, and away from a maximum the observed information may be indefinite. The scores' outer products then
/// stand in for it. But groups may be too few for those, and a sandwich needs other bread; there the kink is rounded
/// off.
Matrix information_at(Likelihood& data, const Vector& theta, bool sandwich, bool at_maximum);

/// For each predictor, the observed information in its intercept over the M-step's. What is missing is that which the
/// rows' unknown components take away. The baseline logit goes by the next.
Vector observed_shares(Likelihood& data, const Vector& theta, const Health& health);

/// By how much to round off a kink for second derivatives: less as the data grow.
double curvature_smoothing(const Likelihood& data);

/// The log-likelihood near a penalised maximum, as a quadratic. It tells what other strengths would do, with no pass.
class LocalModel {
 public:
  struct Estimate {
    Vector theta;
    Vector df;                                   ///< By penalty: its part of the trace of (J + S)^-1 J.
    std::vector<Vector> traces;                  ///< By penalty and matrix: that of (J + S)^-1 times the matrix.
    std::shared_ptr<const BlockMetric> metric;   ///< J + S
    std::function<double(int, int)> covariance;  ///< Its inverse, as far as the metric gives it.
  };

  /// J is the observed information, made positive semi-definite, if that is `wanted` and the problem is small enough to
  /// have one. Otherwise it is the M-step's, which if `wanted` is scaled to the observed information in each intercept.
  LocalModel(Likelihood& data, const Vector& theta, const Health& health, bool wanted);

  [[nodiscard]] bool observed() const { return observed_.has_value(); }
  [[nodiscard]] Estimate at(const Penaliser& penaliser) const;

  /// For Newton steps at the problem's present strengths; null unless J is the observed information.
  [[nodiscard]] std::shared_ptr<const Information> metric(const Health& health) const;

 private:
  const Likelihood& data_;
  Vector theta_;
  Vector gradient_;  ///< What the quadratic penalties held in balance.
  std::vector<bool> free_;
  std::optional<Matrix> observed_;
  std::optional<BlockMatrix> information_;
};

/// Brings the effective degrees of freedom in the problem's strengths up to date. Unless `observed`, it is quick and
/// leaves those of smooths and random effects alone.
void update_df(Problem& problem, Likelihood& data, const Ascent& ascent, bool observed);

}  // namespace cumix
