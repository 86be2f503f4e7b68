#include <algorithm>
#include <map>
#include <ranges>

#include "kernels/planner.hpp"

namespace cumix {
namespace {

class OutputPlanner {
 public:
  OutputPlanner(const Layout& layout, std::span<const Output> outputs)
      : mixes_(std::ranges::any_of(outputs, &Output::needs_posterior)), planner_(layout, mixes_), layout_(layout) {
    if (std::ranges::any_of(outputs, [](const Output& output) { return output.kind >= Output::Kind::parameter; })) {
      planner_.add_factors(FactorWork::moments);
      described_ = planner_.extra;
    }
    if (mixes_) {
      planner_.add_factors(FactorWork::score);
      planner_.add_mixing();
    } else {
      planner_.add_stage(GateStage{layout.components, layout.first_logit()});
    }
    for (const Output& output : outputs) {
      planner_.plan.output_lines.push_back(line_of(output));
    }
  }

  PassPlan take() { return std::move(planner_.plan); }

 private:
  /// The line of a factor's mean, which that of its variance follows.
  [[nodiscard]] int factor_moments(int factor) const {
    return described_[factor] + layout_.factors[factor].family->traits.parameter_count;
  }

  /// Likewise for a response's whole mixture.
  int mixture_moments(int response) {
    const auto [known, fresh] = moments_.try_emplace(response, planner_.plan.lines);
    if (fresh) {
      StageStep<MomentStage> step{{}, true};
      const int out = planner_.take_lines(2);
      for (const bool variance : {false, true}) {
        for (int f = 0; f < layout_.factors.size(); ++f) {
          if (const Factor& factor = layout_.factors[f]; factor.response == response) {
            step.stages.push_back(
                {layout_.first_logit() + factor.component, factor_moments(f), out, variance, factor.component == 0});
          }
        }
      }
      planner_.plan.steps.emplace_back(step);
    }
    return known->second;
  }

  int drawn_cluster() {
    drawn_ = drawn_ < 0 ? planner_.add_draw(layout_.first_logit()) : drawn_;
    return drawn_;
  }

  int functional(const Output& output) {
    const int cluster = output.functional == Functional::draw ? drawn_cluster() : 0;
    DistributionStep step{
        {output.functional, layout_.components, output.index, cluster, planner_.take_lines(1), output.probability}};
    for (int f = 0; f < layout_.factors.size(); ++f) {
      if (const Factor& factor = layout_.factors[f]; factor.response == output.index) {
        step.parts.push_back(
            {factor.family->builtin_index, factor.first_data, described_[f], layout_.first_logit() + factor.component});
      }
    }
    planner_.plan.steps.emplace_back(step);
    return step.stage.out;
  }

  int line_of(const Output& output) {
    switch (output.kind) {
      case Output::Kind::log_density:
        return planner_.log_density;
      case Output::Kind::cluster:
        return planner_.add_cluster();
      case Output::Kind::posterior:
        return planner_.joint + output.index;
      case Output::Kind::gate:
        return layout_.first_logit() + output.index;
      case Output::Kind::drawn_cluster:
        return drawn_cluster();
      case Output::Kind::parameter: {
        const int factor = planner_.factor_of[output.index];
        return described_[factor] + output.index - layout_.factors[factor].first_predictor;
      }
      case Output::Kind::component_mean:
        return factor_moments(output.index);
      case Output::Kind::component_variance:
        return factor_moments(output.index) + 1;
      case Output::Kind::mean:
        return mixture_moments(output.index);
      case Output::Kind::variance:
        return mixture_moments(output.index) + 1;
      case Output::Kind::functional:
        return functional(output);
    }
    return 0;
  }

  bool mixes_;
  Planner planner_;
  const Layout& layout_;
  std::vector<int> described_;  ///< By factor: the first line of its natural parameters.
  std::map<int, int> moments_;  ///< By response.
  int drawn_ = -1;
};

}  // namespace

PassPlan plan_outputs(const Layout& layout, std::span<const Output> outputs) {
  return OutputPlanner(layout, outputs).take();
}

PassPlan plan_given_predictors(const Layout& layout) {
  Planner planner(layout, true, true);
  planner.add_factors(FactorWork::score);
  planner.add_chain_rule(FactorWork::score);
  planner.add_mixing();
  planner.add_derivatives(-1);
  std::vector<int>& lines = planner.plan.output_lines;
  lines.push_back(planner.log_density);
  lines.append_range(std::views::iota(0, static_cast<int>(layout.predictors.size())));
  lines.append_range(std::views::iota(planner.joint, planner.joint + layout.components));
  return std::move(planner.plan);
}

}  // namespace cumix
