#pragma once

#include <vector>

#include <algorithm>
#include "host/model/manifold.hpp"
#include "host/model/penalties.hpp"
#include "host/model/prior.hpp"
#include "host/model/watch.hpp"

namespace cumix {

/// Curvature is dense up to this many parameters, at which its matrices take most of the 100 MB that a fit may use
/// besides its rows.
inline constexpr int dense_parameters = 1500;

/// A model to be fitted to one data set: all that solvers need to know besides the sums of a pass.
class Problem {
 public:
  Problem(Structure structure, Scaling scaling, Storage storage, const ColumnSums& sums, Precision precision);

  const Structure structure;
  const Scaling scaling;
  const Storage storage;
  const ModelLayout layout;
  const ParameterMap map;
  const Manifold manifold;
  const Precision precision;
  const std::vector<Penalty> penalties;
  Strengths strengths;     ///< Of those. They start at zero.
  Watch* watch = nullptr;  ///< Of the fit that it is a part of, if any.
  std::optional<LogPrior> prior;

  /// Keeps the parameters of some components, though not their logits, as they are in theta.
  void freeze(std::span<const int> components, Vector theta);

  /// By parameter: false if it is frozen. Empty if none is.
  [[nodiscard]] const std::vector<bool>& movable() const { return movable_; }
  [[nodiscard]] bool is_frozen(int component) const { return std::ranges::contains(frozen_, component); }

  /// By parameter: whether it is neither frozen nor in one of these components.
  [[nodiscard]] std::vector<bool> parameters_outside(std::span<const int> components) const;

  void announce(double fraction, std::string stage) const {
    if (watch != nullptr) {
      watch->announce(fraction, std::move(stage));
    }
  }
  /// Whether the caller has asked to stop. Each search then ends with what it has.
  [[nodiscard]] bool stopped() const {
    if (watch != nullptr) {
      watch->poll();
    }
    return watch != nullptr && watch->stopped();
  }

  /// With the point masses, and without them.
  [[nodiscard]] int components() const { return structure.components; }
  [[nodiscard]] int k() const { return structure.k(); }

  /// The rounding error of the engine's arithmetic.
  [[nodiscard]] double epsilon() const { return precision == Precision::float32 ? 6e-8 : 1.1e-16; }

  /// Adds a multiple of the mean over the rows of x x', for the listed ones of a block's intercept and standardised
  /// columns. Penalised columns may be dependent, so they have a little more on the diagonal.
  void add_gram(int block, std::span<const int> entries, double factor, Matrix& sum) const;

  [[nodiscard]] bool indexed() const;
  [[nodiscard]] bool sparse() const;
  /// Whether the observed information is formed as a matrix.
  [[nodiscard]] bool dense() const { return map.size() <= dense_parameters && !indexed(); }
  /// Whether the engine's own sums are those of the objective, over a flat theta. Otherwise it has no second
  /// derivatives, and the host takes every step.
  [[nodiscard]] bool plain() const { return layout.joints.empty() && manifold.flat() && !prior && movable_.empty(); }

  /// Whether the observed information comes from differences of the gradient.
  [[nodiscard]] bool by_differences() const { return !plain() || !layout.softmaxes.empty() || layout.gate != nullptr; }

  /// Whether a pass gives the curvature of the objective, once the quadratic penalties are added.
  [[nodiscard]] bool has_newton() const { return dense() && !sparse() && layout.entropy == 0 && !by_differences(); }

  /// The parameters, with the effective number of the penalised ones.
  [[nodiscard]] double df() const;

  /// How many rows one predictor could fit exactly with its intercept and columns, leaving random effects aside. A
  /// lasso counts by its slopes in theta, which may be empty. Shared coefficients count unless `own_only`.
  [[nodiscard]] double width(int predictor, std::span<const double> theta, bool own_only) const;

  /// Whether a predictor has units, which follow from those of its response. All others have no unit, and a step of 1
  /// is a large one.
  [[nodiscard]] bool has_units(int predictor) const {
    const Link link = structure.parameter(structure.roles[predictor]).link;
    return link != Link::log && link != Link::atanh && !is_for_probabilities(link);
  }

  /// The root mean square over the rows of a predictor with these coefficients, which are all of the engine's.
  [[nodiscard]] double size_of(int predictor, std::span<const double> coefficients) const;

  /// Whether some family has a kink.
  [[nodiscard]] bool kinked() const;

  /// Whether the two components could change places without changing the model.
  [[nodiscard]] bool interchangeable(int a, int b) const;

  /// The theta whose engine coefficients are closest to these, but for what is frozen. Logits may have any baseline.
  [[nodiscard]] Vector project(Vector coefficients) const;

  /// A theta of this problem made from one of another, or of this one: component k is what `order[k]` was there, and
  /// must have the same families. A predictor with other columns keeps only its intercept.
  [[nodiscard]] Vector adopt(const Problem& from, const Vector& theta, std::span<const int> order) const;

  /// Gives each component the strengths that `order[k]` had, to go with `adopt`.
  void reorder_strengths(std::span<const int> order);

  /// Whether every logit but the baseline has the same terms, and none is shared.
  [[nodiscard]] bool uniform_gate() const;

  [[nodiscard]] int first_predictor(int component) const {
    return static_cast<int>(roles_of(component).data() - structure.roles.data());
  }

  /// The component's predictors, without its logit.
  [[nodiscard]] std::span<const Role> roles_of(int component) const;

 private:
  [[nodiscard]] bool can_be_baseline(int component) const;

  std::vector<Matrix> grams_;  ///< By block.
  std::vector<int> frozen_;
  std::vector<bool> movable_;
  Vector frozen_theta_;
};

}  // namespace cumix
