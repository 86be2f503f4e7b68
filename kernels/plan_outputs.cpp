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
    planner_.first_given = layout.first_given.value_or(planner_.first_given);
    if (mixes_ || layout.first_given) {
      planner_.add_factors(FactorWork::score);
    }
    if (mixes_) {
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
      case Output::Kind::predictor:
        return output.index;
      case Output::Kind::slot:
        planner_.plan.steps.emplace_back(LoadStep{output.index, 1, planner_.plan.lines});
        return planner_.take_lines(1);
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

/// Returns a line for each column of the response. `described` is by factor: the first line of its moments' work.
std::vector<int> add_slopes(Planner& planner, const std::vector<int>& described, int response) {
  DistributionStep builtin{{.kind = Functional::slope, .response = response, .out = planner.take_lines(1)}};
  std::vector<int> lines{builtin.stage.out};
  StageStep<MomentStage> others{{}, true};
  for (int f = 0; f < planner.layout.factors.size(); ++f) {
    const Factor& factor = planner.layout.factors[f];
    const FamilyTraits& traits = factor.family->traits;
    const int posterior = planner.joint + factor.component;
    if (factor.response == response && factor.family->builtin_index >= 0) {
      builtin.parts.push_back({factor.family->builtin_index, factor.first_data, described[f], posterior});
    } else if (factor.response == response) {
      for (int j = 0; j < traits.columns; ++j) {
        if (j == lines.size()) {
          lines.push_back(planner.take_lines(1));
        }
        others.stages.push_back({posterior, described[f] + traits.parameter_count + 2 + j, lines[j]});
      }
    }
  }
  for (const int line : lines) {
    planner.plan.steps.emplace_back(LoadStep{-1, 1, line, 0});
  }
  builtin.stage.components = static_cast<int>(builtin.parts.size());
  if (!builtin.parts.empty()) {
    planner.plan.steps.emplace_back(builtin);
  }
  planner.plan.steps.emplace_back(others);
  for (const int line : lines) {
    planner.add_stage(LikelihoodStage{line});
  }
  return lines;
}

}  // namespace

PassPlan plan_outputs(const Layout& layout, std::span<const Output> outputs) {
  return OutputPlanner(layout, outputs).take();
}

PassPlan plan_slopes(const Layout& layout, std::span<const int> responses, std::span<const double> scales) {
  Planner planner(layout, true);
  planner.add_factors(FactorWork::moments, true);
  const std::vector<int> described = planner.extra;
  planner.add_factors(FactorWork::score);
  planner.add_mixing();
  planner.add_derivatives(-1);
  const auto add_output = [&](int line, int response) {
    planner.add_stage(ScaleStage{1 / scales[response], line});
    planner.plan.output_lines.push_back(line);
  };
  for (std::size_t index = 0; index < responses.size();) {
    const int response = responses[index];
    if (const auto form = std::ranges::find(layout.forms, response, &Form::first_response);
        form != layout.forms.end()) {
      for (int j = 0, first = planner.add_form_slopes(*form); j < form->shape.dimension; ++j) {
        add_output(first + j, responses[index++]);
      }
    } else {
      std::ranges::for_each(add_slopes(planner, described, response), [&](int line) { add_output(line, response); });
      ++index;
    }
  }
  return std::move(planner.plan);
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
