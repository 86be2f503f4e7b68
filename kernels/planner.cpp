#include "kernels/planner.hpp"

#include <algorithm>
#include <limits>

#include "cumix/error.hpp"

namespace cumix {
namespace {

/// The step for the term's levels, which is added if there is none.
template <class Kind>
Kind& step_for(std::vector<Kind>& steps, const IndexedTerm& term) {
  const auto found = std::ranges::find_if(
      steps, [&](const Kind& step) { return step.level_slot == term.level_slot && step.levels == term.levels; });
  return found != steps.end() ? *found : steps.emplace_back(Kind{term.level_slot, term.levels});
}

}  // namespace

Planner::Planner(const Layout& layout, bool mixes, bool given)
    : layout(layout), components(layout.components), plan{layout}, factor_of(layout.first_logit()), given_(given) {
  take_lines(static_cast<int>(layout.predictors.size()));
  joint = take_lines(components);
  log_density = take_lines(1);
  for (int f = 0; f < layout.factors.size(); ++f) {
    const Factor& factor = layout.factors[f];
    for (int j = 0; j < factor.family->traits.parameter_count; ++j) {
      factor_of[factor.first_predictor + j] = f;
      const Link own = factor.family->traits.parameters[j].link;
      if (const Link link = layout.predictors[factor.first_predictor + j].link.value_or(own); link != own) {
        links_.push_back({link, own, factor.first_predictor + j, take_lines(2)});
      }
    }
  }
  if (layout.grouped && mixes) {
    lead = take_lines(1);
    add_predictors();
    add_factors(FactorWork::score);
    ScatterStep scatter;
    for (int k = 0; k < components; ++k) {
      scatter.sums.push_back({plan.table_slots++, joint + k});
    }
    plan.steps.emplace_back(scatter);
    plan.first_sweep = std::exchange(plan.steps, {});
  }
  add_predictors();
}

int Planner::take_sums(std::int64_t count) {
  if (count > std::numeric_limits<int>::max() - plan.sums.size) {
    throw Error("the model needs over 2 billion sums for one pass; use fewer levels, columns or components");
  }
  return std::exchange(plan.sums.size, plan.sums.size + static_cast<int>(count));
}

void Planner::note_level_sum(const IndexedTerm& term, LevelSum sum) {
  step_for(level_steps_, term).sums.push_back(sum);
}

void Planner::add_level_steps() { plan.steps.insert(plan.steps.end(), level_steps_.begin(), level_steps_.end()); }

void Planner::add_predictors() {
  if (given_) {
    plan.steps.emplace_back(LoadStep{0, static_cast<int>(layout.predictors.size()), 0});
  } else {
    add_products<ForwardStep>();
  }
  std::vector<LookupStep> lookups;
  for (int predictor = 0; predictor < layout.predictors.size(); ++predictor) {
    for (const IndexedTerm& term : layout.predictors[predictor].indexed) {
      step_for(lookups, term).lookups.push_back({predictor, term.value_slot, term.first_coefficient});
    }
  }
  plan.steps.insert(plan.steps.end(), lookups.begin(), lookups.end());
  if (!links_.empty()) {
    plan.steps.emplace_back(StageStep<LinkStage>{links_});
  }
}

void Planner::add_factors(FactorWork work) {
  extra.clear();
  int previous_component = -1;
  for (const Factor& factor : layout.factors) {
    const int parameters = factor.family->traits.parameter_count;
    bool constant_shape = !given_;
    for (int j = 1; j < parameters; ++j) {
      const int predictor = factor.first_predictor + j;
      constant_shape =
          constant_shape && layout.columns(predictor).empty() && layout.predictors[predictor].indexed.empty();
    }
    extra.push_back(take_lines(work == FactorWork::scoring   ? parameters
                               : work == FactorWork::second  ? parameters * (parameters + 1) / 2
                               : work == FactorWork::moments ? parameters + 2
                                                             : 0));
    plan.steps.emplace_back(FactorStep{factor.family,
                                       {work, factor.component != previous_component, constant_shape, factor.first_data,
                                        factor.first_predictor, joint + factor.component, extra.back()}});
    previous_component = factor.component;
  }
}

void Planner::add_chain_rule(FactorWork work) {
  for (const LinkStage& link : links_) {
    const Factor& factor = layout.factors[factor_of[link.eta]];
    add_stage(ChainStage{work, link.eta - factor.first_predictor, factor.family->traits.parameter_count, link.eta,
                         extra[factor_of[link.eta]], link.slope});
  }
}

void Planner::add_mixing() {
  if (layout.grouped) {
    plan.steps.emplace_back(GatherStep{components, joint, lead});
  }
  if (layout.exclusive > 0) {
    add_stage(ExclusiveStage{components - layout.exclusive, components, joint});
  }
  if (layout.known_slot >= 0) {
    const int label = take_lines(1);
    plan.steps.emplace_back(LoadStep{layout.known_slot, 1, label});
    add_stage(KnownStage{components, joint, label});
  }
  add_stage(MixStage{components, layout.first_logit(), joint, log_density});
}

void Planner::add_derivatives(int penalty) {
  StageStep<GradientStage> step;
  for (const Factor& factor : layout.factors) {
    if (factor.component == step.stages.size()) {
      step.stages.push_back({factor.first_predictor, 0, layout.first_logit() + factor.component,
                             joint + factor.component, lead, penalty < 0 ? -1 : penalty + factor.component});
    }
    step.stages.back().predictors += factor.family->traits.parameter_count;
  }
  plan.steps.emplace_back(step);
}

int Planner::add_cluster() {
  const int cluster = take_lines(1);
  add_stage(ClusterStage{components, joint, cluster});
  return cluster;
}

int Planner::add_draw(int shares) {
  const int line = take_lines(1);
  plan.steps.emplace_back(UniformStep{line});
  add_stage(DrawStage{components, shares, line, line});
  return line;
}

}  // namespace cumix
