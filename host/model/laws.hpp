#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "host/model/linalg.hpp"
#include "host/model/recipe.hpp"

// The distribution of one row's responses in one component, on the host: for draws that the engines do not make, and
// for entropies and divergences.

namespace cumix {

/// That of responses which are not independent of each other, or of one alone.
class RowLaw {
 public:
  virtual ~RowLaw() = default;

  /// Takes the natural parameters of a row, by predictor, and the row's trials.
  virtual void move_to(std::span<const double> parameters, double trials) = 0;

  /// Throws InputError if the family has no sampler.
  virtual void draw(RowDraws uniform, std::span<double> y) const = 0;

  [[nodiscard]] virtual double log_density(std::span<const double> y) const = 0;

  // These are none if there is no formula.
  [[nodiscard]] virtual std::optional<double> entropy() const { return std::nullopt; }
  [[nodiscard]] virtual std::optional<double> divergence(const RowLaw& /*to*/) const { return std::nullopt; }
};

/// Consecutive responses that one RowLaw describes.
struct LawBlock {
  int first_response = 0;
  int responses = 1;
  int columns = 1;       ///< Of y.
  bool on_host = false;  ///< The engines cannot draw it.
  /// If its rows have trials: the slot that holds them. A binomial's has the failures, so its y must be stored as 0.
  int trials_slot = -1;
};

std::vector<LawBlock> law_blocks(const Structure& structure, const ModelLayout& layout);

/// The layout must outlive it. Its covariance, if any, is that of the coefficients.
std::unique_ptr<RowLaw> make_law(const Structure& structure, const ModelLayout& layout,
                                 std::span<const double> coefficients, int component, const LawBlock& block);

}  // namespace cumix
