#pragma once

#include <map>
#include <span>
#include <vector>

#include "host/model/joint.hpp"
#include "host/model/linalg.hpp"
#include "kernels/plan.hpp"

namespace cumix {

/// A model with joints, as an engine takes it. Each joint's many constant predictors give way to a Form, whose
/// constants are prepared once for a pass, and whose sums are turned back into a gradient after it.
class Lowering {
 public:
  /// For sums, or for outputs if there are any. The model must outlive it.
  Lowering(const ModelLayout& model, std::span<const Output> outputs);

  Layout layout;
  std::vector<Output> outputs;  ///< In terms of that.

  /// One set. `lowered` starts at zero.
  void lower(std::span<const double> coefficients, std::span<double> lowered) const;

  /// Where `lift` puts the sums of a plan of the layout, so that they are those of the model.
  [[nodiscard]] SumIndex index_for(const PassPlan& plan) const;

  /// One set. `sums` starts at zero.
  void lift(const PassPlan& plan, const SumIndex& index, std::span<const double> coefficients,
            std::span<const double> found, double epsilon, std::span<double> sums) const;

 private:
  int copy(int predictor);
  void add_networks();
  void lower_networks(std::span<const double> coefficients, std::span<double> lowered) const;
  void lift_networks(std::span<const double> coefficients, std::span<const double> found,
                     std::span<double> gradient) const;
  void add_factor(const Factor& factor);
  void add_marginals(const Joint& joint, int component);
  Output lowered(Output output);
  void lower_marginals(const Joint& joint, int component, std::span<const double> coefficients,
                       std::span<double> lowered) const;
  void lift_means(const PassPlan& plan, const SumIndex& index, std::size_t joint, int component,
                  std::span<const double> coefficients, std::span<const double> found, std::span<double> sums) const;

  const ModelLayout& model_;
  std::vector<std::pair<int, int>> copies_;     ///< Predictors of the model, and those that have their coefficients.
  std::vector<int> places_;                     ///< By the model's predictor: the latest of those, or -1.
  std::map<std::pair<int, int>, int> factors_;  ///< By component and response.
  std::vector<const Network*> sources_;         ///< By network of the layout: the model's.
  std::map<int, int> naturals_;                 ///< The model's constants, and predictors with their natural values.
};

}  // namespace cumix
