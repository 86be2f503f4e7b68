#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "cumix/data.hpp"
#include "cumix/description.hpp"
#include "cumix/options.hpp"

namespace cumix {

class Model;

/// The log-likelihood of a model on data, for the caller's own optimiser or sampler. It has all constants and no
/// penalty. Theta holds the coefficients as a fit's summary lists them: on the link scale, in the data's own units.
///
/// It has its own copy of the rows, on the device that computes. A stream must outlive it. Copies share all that, and
/// calls from several threads take turns.
class CUMIX_API Objective {
 public:
  Objective(const Data& data, const Description& description, const Resources& resources = {});

  /// Of theta.
  [[nodiscard]] std::size_t size() const;
  /// Such as `mu[1]:x`.
  [[nodiscard]] const std::vector<std::string>& names() const;
  /// With the point masses.
  [[nodiscard]] int components() const;
  /// As `cpu` or `cuda:0`.
  [[nodiscard]] std::string device() const;

  /// How many rows are used: those with no missing value, and no weight of 0.
  [[nodiscard]] std::int64_t rows() const;
  /// Where each of them is in the data, from 0.
  [[nodiscard]] std::vector<std::int64_t> row_numbers() const;

  /// Minus infinity, with a gradient of NaN, where theta makes a row impossible or a density overflow.
  [[nodiscard]] double value(std::span<const double> theta) const;
  double value_and_gradient(std::span<const double> theta, std::span<double> gradient) const;

  // These write a row for each row that is used, in the data's order, on the host or on the objective's GPU.

  /// One column, without the weights. With groups, it is of each row on its own.
  void log_densities(std::span<const double> theta, const OutputArray& out) const;
  /// A column for each component. With groups, they are of the row's group.
  void posteriors(std::span<const double> theta, const OutputArray& out) const;

  /// One column: the most probable component, from 1.
  void clusters(std::span<const double> theta, const OutputArray& out) const;

  /// The derivatives of the value by the response, with a column for each of `response_names`. Throws InputError if no
  /// response is continuous.
  void response_gradient(std::span<const double> theta, const OutputArray& out) const;

  /// The columns of the continuous responses.
  [[nodiscard]] std::vector<std::string> response_names() const;

  /// A rough theta to climb from. For vectors it comes from k-means on a subsample.
  [[nodiscard]] std::vector<double> start(std::uint64_t seed = 1) const;

  /// Replaces theta by the result of one step of EM, with no line search and no test for a collapse, and returns the
  /// value before it. `ridge` is added to each variance of an `mvnormal` or `mvt`. A singular covariance gives NaN.
  double em_step(std::span<double> theta, double ridge = 0) const;

  /// The model with these coefficients, to predict from or to save.
  [[nodiscard]] Model model(std::span<const double> theta) const;

 private:
  class State;
  std::shared_ptr<State> state_;
};

/// The gradient at one theta beside central differences of the value.
struct GradientCheck {
  std::vector<double> gradient;
  std::vector<double> differences;
  std::size_t worst = 0;  ///< The coefficient in which they differ most,
  double error = 0;       ///< and by how much, beyond the uncertainty of the difference and relative to their size.

  [[nodiscard]] bool passed() const { return error < 1e-5; }
};

/// For an objective in double precision. Throws InputError if its value at theta is not finite.
CUMIX_API GradientCheck check_gradient(const Objective& objective, std::span<const double> theta);

}  // namespace cumix
