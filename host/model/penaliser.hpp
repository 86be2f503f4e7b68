#pragma once

#include <functional>
#include <span>
#include <vector>

#include "host/model/problem.hpp"

namespace cumix {

/// A problem's penalties at their present strengths. The objective is the log-likelihood less their value.
class Penaliser {
 public:
  using EntryVisitor = std::function<void(int row, int column, double value)>;

  /// A term strength * |theta| of a lasso.
  struct Group {
    std::span<const int> parameters;
    double strength = 0;
  };

  /// `weights` has each predictor's total M-step weight, for relative strengths. The problem must outlive this.
  Penaliser(const Problem& problem, std::span<const double> weights);

  /// Those of a penalty, no longer relative.
  [[nodiscard]] const Vector& strengths(std::size_t penalty) const { return strengths_[penalty]; }
  [[nodiscard]] const std::vector<Group>& groups() const { return groups_; }

  [[nodiscard]] double value(std::span<const double> theta) const;
  [[nodiscard]] double value(std::size_t penalty, std::span<const double> theta) const;

  /// theta'S theta for one of a penalty's matrices. By its root, so that a huge strength does not magnify rounding.
  [[nodiscard]] double roughness(std::size_t penalty, std::size_t matrix, std::span<const double> theta) const;

  /// Of all but the lassos.
  void subtract_gradient(std::span<const double> theta, std::span<double> gradient) const;

  /// Adds a multiple of the lassos' gradient, in the groups that are not zero.
  void add_lasso_slopes(std::span<const double> theta, double factor, std::span<double> sum) const;

  /// The entries of one of a penalty's matrices, without its strength.
  void each_entry(std::size_t penalty, std::size_t matrix, const EntryVisitor& visit) const;

  /// The second derivatives of all but the lassos.
  void each_quadratic(const EntryVisitor& visit) const;

  /// Also those of the groups that are not zero; and `stiffness` along each direction that only moves all the logits of
  /// a symmetric gate together, which nothing else determines.
  void each_curvature(std::span<const double> theta, double stiffness, const EntryVisitor& visit) const;

  /// For each parameter: false if it is in a group that is zero.
  [[nodiscard]] std::vector<bool> support(std::span<const double> theta) const;

 private:
  const Problem* problem_;
  std::vector<Vector> strengths_;
  std::vector<Group> groups_;
};

/// What a relative strength of this penalty is multiplied by.
double strength_scale(const Problem& problem, const Penalty& penalty, std::span<const double> weights);

/// What a user's lambda is multiplied by, for rows of so much total weight.
double lambda_scale(const Penalty& penalty, double total_weight);

/// The Euclidean length of some entries.
double length_of(std::span<const int> parameters, std::span<const double> x);

/// Moves the logits of a symmetric gate together, as far as that changes neither the fit nor a penalty, so that they
/// are centred on zero.
void centre_gate(const Problem& problem, std::span<double> theta);

}  // namespace cumix
