#pragma once

#include <span>
#include <utility>
#include <vector>

#include <limits>
#include "kernels/plan.hpp"

namespace cumix {

/// What plans of sums and of outputs have in common. It hands out lines of scratch while it lists the steps.
class Planner {
 public:
  /// Starts with the predictors. If `mixes`, a grouped layout also gets its first sweep.
  /// If they are `given`, the first slots hold them.
  Planner(const Layout& layout, bool mixes, bool given = false, bool dropout = false);

  const Layout& layout;
  const int components;
  PassPlan plan;
  int joint = 0;  ///< Lines. The components' log densities, and after mixing their posteriors.
  int log_density = 0;
  int lead = -1;
  /// The log densities of the responses from here on are added to the logits, and not to the components'.
  int first_given = std::numeric_limits<int>::max();
  std::vector<int> factor_of;     ///< By predictor; negative if it has none.
  std::vector<int> component_of;  ///< Likewise, if it has curvature.
  std::vector<int> weight_of;     ///< Likewise: the line of its M-step weight, as of the latest add_factors.
  std::vector<int> extra;         ///< By factor: its first extra line, as of the latest add_factors.

  int take_lines(int count) { return std::exchange(plan.lines, plan.lines + count); }
  int take_sums(std::int64_t count);

  template <class Stage>
  void add_stage(Stage stage) {
    plan.steps.emplace_back(StageStep<Stage>{{stage}});
  }

  /// A ForwardStep or a BackwardStep for each block.
  template <class ProductStep>
  void add_products() {
    std::vector<ProductStep> steps(layout.blocks.size());
    for (int predictor = 0; predictor < layout.predictors.size(); ++predictor) {
      const int block = layout.predictors[predictor].block;
      steps[block].block = block;
      steps[block].predictors.push_back(predictor);
    }
    plan.steps.insert(plan.steps.end(), steps.begin(), steps.end());
  }

  void add_networks(bool backward);

  /// Notes a sum over the term's levels. Its line must last until add_level_steps.
  void note_level_sum(const IndexedTerm& term, LevelSum sum);
  /// One step for all the noted sums of each slot, so that a row's level is looked for once.
  void add_level_steps();

  /// Unless it is for the moments, this also adds the forms. `slopes` is as in a FactorStage.
  void add_factors(FactorWork work, bool slopes = false);
  /// Follows add_factors, where scores are wanted by the predictors as the user has them.
  void add_chain_rule(FactorWork work);
  void add_mixing();
  /// Turns the predictors' lines into derivatives. `penalty` is the first line of the entropy's, or negative.
  void add_derivatives(int penalty);

  void add_form_values(const FormShape& shape, std::vector<FormMember> members);

  /// These follow add_derivatives. The second writes a line for each coordinate, and returns the first.
  void add_form_sums();
  int add_form_slopes(const Form& form);

  /// These return the line that they write.
  int add_cluster();
  int add_draw(int shares);

 private:
  void add_predictors();
  void add_forms(FactorWork work, std::vector<bool>& started);

  /// The line that a response's log density in a component goes to, and whether it is the first to.
  std::pair<int, bool> density_line(int response, int component, std::vector<bool>& started) const;

  /// Runs a user's gate forward, or with FactorWork::scoring backward.
  void add_gate(FactorWork work);

  bool given_;
  std::vector<NetworkStep> networks_;
  int gate_lines_ = 0;
  std::vector<LinkStage> links_;
  std::vector<LevelStep> level_steps_;
};

/// Adds the steps that sum the curvature. They come after mixing and before the gradient.
void plan_curvature(Planner& planner, Curvature kind);

}  // namespace cumix
