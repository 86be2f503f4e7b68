#pragma once

#include <memory>
#include <span>
#include <vector>

#include "host/model/block_pattern.hpp"
#include "host/model/linalg.hpp"
#include "host/model/recipe.hpp"

namespace cumix {

/// constant + a weighted sum of free parameters.
struct Affine {
  struct Term {
    int parameter = 0;
    double weight = 0;
  };

  double constant = 0;
  std::vector<Term> terms;

  void add(double factor, const Affine& other);

  [[nodiscard]] double linear_part(std::span<const double> theta) const {
    double sum = 0;
    for (const Term& term : terms) {
      sum += term.weight * theta[term.parameter];
    }
    return sum;
  }
  double operator()(std::span<const double> theta) const { return constant + linear_part(theta); }
};

/// A coefficient that users see.
struct Reported {
  static constexpr int intercept = -1;  ///< Also a network's bias.
  static constexpr int weight = -2;     ///< Of a network.

  int column = intercept;  ///< Into Design::columns.
  bool shared = false;
  std::vector<int> predictors;            ///< Those that have it: one, unless it is shared or of a hidden layer.
  std::vector<int> coefficients;          ///< Its place in each, among the Layout's coefficients.
  const IndexedFactor* factor = nullptr;  ///< If it is that of a level: in the Structure.
  int level = 0;
};

/// The map from the free parameters, theta, to the coefficients that an engine multiplies and to those that users see.
///
/// Theta is on the standardised scale. Offsets, shared terms, tied covariances, a missing intercept, fixed families and
/// the gate's baseline are all constraints that this map imposes, so no engine or solver knows of them.
class ParameterMap {
 public:
  ParameterMap(const Structure& structure, const ModelLayout& layout, const Scaling& scaling, const ColumnSums& sums);

  [[nodiscard]] int size() const { return static_cast<int>(reported_.size()); }

  /// So many come first, and are those of the structure's skeleton. The rest are of networks.
  [[nodiscard]] int structured() const { return structured_; }

  /// Both by the Layout's coefficients.
  [[nodiscard]] const std::vector<Affine>& engine() const { return engine_; }
  [[nodiscard]] const std::vector<Affine>& user() const { return user_; }

  /// As many as there are free parameters.
  [[nodiscard]] const std::vector<Reported>& reported() const { return reported_; }
  [[nodiscard]] const std::shared_ptr<const BlockPattern>& pattern() const { return pattern_; }

  /// What a change of 1 in the engine's predictor is in the user's.
  [[nodiscard]] double scale_of(int predictor) const { return predictors_[predictor].scale; }

  void to_engine(std::span<const double> theta, std::span<double> coefficients) const;
  [[nodiscard]] Vector to_engine(std::span<const double> theta) const;
  [[nodiscard]] Vector change_in_engine(std::span<const double> step) const;
  [[nodiscard]] Vector to_user(std::span<const double> theta) const;

  /// The engine's coefficients that give the same predictors as these of the user's.
  [[nodiscard]] Vector standardised(const Layout& layout, std::span<const double> user) const;

  /// The gradient by the user's coefficients, from that by the engine's: the transpose of `standardised`.
  [[nodiscard]] Vector user_gradient(const Layout& layout, std::span<const double> gradient) const;

  /// The gradient by theta, from that by the engine's coefficients.
  [[nodiscard]] Vector pull_back(std::span<const double> gradient) const;

 private:
  class Builder;

  void find_clusters(const ModelLayout& layout);
  /// The part of `standardised` that is its own transpose: the scales of the levels and of the whole predictor.
  void rescale(const Layout& layout, int predictor, std::span<double> coefficients) const;
  /// Likewise for the networks' last layers.
  void rescale_outputs(const Layout& layout, std::span<double> coefficients) const;

  int structured_ = 0;
  std::vector<Affine> engine_;
  std::vector<Affine> user_;
  std::vector<Reported> reported_;
  std::shared_ptr<const BlockPattern> pattern_;
  std::vector<Standardisation> columns_;
  std::vector<Standardisation> predictors_;
};

}  // namespace cumix
