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

FormShape as_diagonal(FormShape shape) {
  shape.kind = FormShape::Kind::diagonal;
  return shape;
}

}  // namespace

Planner::Planner(const Layout& layout, bool mixes, bool given, bool dropout)
    : layout(layout),
      components(layout.components),
      plan{layout},
      factor_of(layout.predictors.size(), -1),
      component_of(factor_of),
      weight_of(factor_of),
      given_(given) {
  take_lines(static_cast<int>(layout.predictors.size()));
  joint = take_lines(components);
  log_density = take_lines(1);
  for (int f = 0; f < layout.factors.size(); ++f) {
    const Factor& factor = layout.factors[f];
    for (int j = 0; j < factor.family->traits.parameter_count; ++j) {
      factor_of[factor.first_predictor + j] = f;
      component_of[factor.first_predictor + j] = factor.component;
      const Link own = factor.family->traits.parameters[j].link;
      if (const Link link = layout.predictors[factor.first_predictor + j].link.value_or(own); link != own) {
        links_.push_back({link, own, factor.first_predictor + j, take_lines(2)});
      }
    }
  }
  for (int k = 0; k < components; ++k) {
    component_of[layout.first_logit() + k] = k;
  }
  for (int index = 0; index < layout.networks.size(); ++index) {
    const Network& network = layout.networks[index];
    networks_.push_back({index, take_lines(network.lines()), dropout ? network.dropout : 0});
  }
  gate_lines_ = take_lines(layout.gate != nullptr ? 2 * components : 0);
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

void Planner::add_networks(bool backward) {
  for (NetworkStep step : networks_) {
    step.backward = backward;
    plan.steps.emplace_back(step);
  }
}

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
  add_networks(false);
  if (!links_.empty()) {
    plan.steps.emplace_back(StageStep<LinkStage>{links_});
  }
  if (!layout.softmaxes.empty()) {
    plan.steps.emplace_back(StageStep<SoftmaxStage>{layout.softmaxes});
  }
  const int each = (components - layout.masses) / layout.ensemble;
  const int masses = layout.masses / layout.ensemble;
  for (int member = 0; member < layout.ensemble && layout.ensemble > 1; ++member) {
    add_stage(SoftmaxStage{layout.first_logit() + member * each, each,
                           layout.first_logit() + layout.ensemble * each + member * masses, masses});
  }
  add_gate(FactorWork::score);
}

void Planner::add_gate(FactorWork work) {
  if (layout.gate != nullptr) {
    plan.steps.emplace_back(FactorStep{
        layout.gate, {.work = work, .eta = layout.first_logit(), .joint = components, .extra = gate_lines_}});
  }
}

std::pair<int, bool> Planner::density_line(int response, int component, std::vector<bool>& started) const {
  if (response >= first_given) {
    return {layout.first_logit() + component, false};
  }
  const bool first = !started[component];
  started[component] = true;
  return {joint + component, first};
}

void Planner::add_factors(FactorWork work, bool slopes) {
  extra.clear();
  std::vector<bool> started(components);
  for (const Factor& factor : layout.factors) {
    const FamilyTraits& traits = factor.family->traits;
    const int parameters = traits.parameter_count;
    extra.push_back(take_lines(work == FactorWork::scoring   ? parameters + traits.statistics
                               : work == FactorWork::second  ? parameters * (parameters + 1) / 2
                               : work == FactorWork::moments ? parameters + 2 + (slopes ? traits.columns : 0)
                                                             : 0));
    if (factor.silent && work != FactorWork::moments) {
      continue;
    }
    bool constant_shape = !given_;
    for (int j = 0; j < parameters; ++j) {
      const int predictor = factor.first_predictor + j;
      constant_shape = constant_shape && (j == 0 || layout.is_constant(predictor));
      weight_of[predictor] = extra.back() + j;
    }
    const auto [line, first] = density_line(factor.response, factor.component, started);
    plan.steps.emplace_back(FactorStep{
        factor.family,
        {work, first, constant_shape, factor.first_data, factor.first_predictor, line, extra.back(), 0, slopes}});
  }
  if (work != FactorWork::moments) {
    add_forms(work, started);
  }
}

void Planner::add_form_values(const FormShape& shape, std::vector<FormMember> members) {
  plan.steps.emplace_back(
      FormStep{FormStep::Task::values, shape, std::move(members), 0, take_lines(FormStep::value_scratch(shape))});
}

void Planner::add_forms(FactorWork work, std::vector<bool>& started) {
  for (const Form& form : layout.forms) {
    add_form_values(form.shape, form.members);
    const int square = form.profile == Profile::direction ? take_lines(1) : -1;
    if (square >= 0) {
      add_form_values(as_diagonal(form.shape), {{square, -1, form.identity}});
    }
    StageStep<ProfileStage> step;
    for (int k = 0; k < form.members.size(); ++k) {
      const FormMember& member = form.members[k];
      const int weight = work == FactorWork::scoring && member.means >= 0 ? take_lines(1) : -1;
      if (weight >= 0) {
        weight_of[member.means] = weight;
        component_of[member.means] = k;
      }
      const auto [line, first] = density_line(form.first_response, k, started);
      step.stages.push_back({form.profile, first, member.line, line, square, weight});
    }
    plan.steps.emplace_back(std::move(step));
  }
}

void Planner::add_form_sums() {
  const int scratch = take_lines(layout.forms.empty() ? 0 : panel_rows);
  for (const Form& form : layout.forms) {
    plan.sums.forms.push_back(take_sums(std::ssize(form.members) * form.shape.sums()));
    plan.steps.emplace_back(FormStep{FormStep::Task::sums, form.shape, form.members, plan.sums.forms.back(), scratch});
  }
}

int Planner::add_form_slopes(const Form& form) {
  const int out = take_lines(form.shape.dimension);
  plan.steps.emplace_back(LoadStep{-1, form.shape.dimension, out, 0});
  plan.steps.emplace_back(FormStep{FormStep::Task::slopes, form.shape, form.members, out});
  if (form.profile == Profile::direction) {
    FormStep through_length{FormStep::Task::slopes, as_diagonal(form.shape), {}, out};
    for (const FormMember& member : form.members) {
      through_length.members.push_back({member.line + 2, -1, form.identity});
    }
    plan.steps.emplace_back(std::move(through_length));
  }
  return out;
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
  for (int k = 0; k < components; ++k) {
    step.stages.push_back({0, 0, layout.first_logit() + k, joint + k, lead, penalty < 0 ? -1 : penalty + k});
  }
  const auto add = [&](int component, int first, int count) {
    GradientStage& stage = step.stages[component];
    stage.first_predictor = stage.predictors == 0 ? first : stage.first_predictor;
    stage.predictors += count;
  };
  for (const Factor& factor : layout.factors) {
    add(factor.component, factor.first_predictor, factor.family->traits.parameter_count);
  }
  for (const Form& form : layout.forms) {
    for (int k = 0; k < form.members.size(); ++k) {
      add(k, form.members[k].line, profile_lines(form.profile));
    }
  }
  plan.steps.emplace_back(step);
  add_gate(FactorWork::scoring);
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
