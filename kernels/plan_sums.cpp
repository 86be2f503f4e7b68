#include <algorithm>
#include "kernels/planner.hpp"

namespace cumix {
namespace {

void add_assignment(Planner& planner, Assignment assignment) {
  const int components = planner.components;
  if (assignment == Assignment::best) {
    planner.add_stage(HardenStage{components, planner.joint, planner.add_cluster(), planner.log_density});
  } else if (assignment == Assignment::drawn) {
    planner.add_stage(HardenStage{components, planner.joint, planner.add_draw(planner.joint)});
  } else if (assignment == Assignment::given) {
    const int given = planner.take_lines(components);
    planner.plan.steps.emplace_back(LoadStep{planner.layout.given_slots, components, given});
    planner.add_stage(GivenStage{components, planner.joint, given});
  }
}

void add_tallies(Planner& planner, bool brief) {
  const int each = brief ? 2 : tally_count;
  const int cluster = brief ? 0 : planner.add_cluster();
  const int count = planner.components * each;
  const int first = planner.take_lines(count);
  StageStep<TallyStage> step;
  for (int k = 0; k < planner.components; ++k) {
    step.stages.push_back(
        {k, planner.joint + k, planner.layout.first_logit() + k, cluster, first + k * each, planner.lead, brief});
  }
  PassPlan& plan = planner.plan;
  plan.steps.emplace_back(step);
  plan.sums.tallies = planner.take_sums(count);
  plan.sums.tallies_per_component = each;
  plan.steps.emplace_back(TotalStep{first, count, plan.sums.tallies});
}

/// Returns the first line of the penalty's derivatives by the logits.
int add_entropy(Planner& planner) {
  const Layout& layout = planner.layout;
  const int entropy = planner.take_lines(1);
  const int derivatives = planner.take_lines(layout.components);
  planner.add_stage(EntropyStage{layout.entropy, layout.components, layout.first_logit(), entropy, derivatives});
  planner.plan.sums.entropy = planner.take_sums(1);
  planner.plan.steps.emplace_back(TotalStep{entropy, 1, planner.plan.sums.entropy});
  return derivatives;
}

/// From the derivatives by the predictors to those by their own coefficients.
void add_coefficient_sums(Planner& planner) {
  planner.add_products<BackwardStep>();
  for (int predictor = 0; predictor < planner.layout.predictors.size(); ++predictor) {
    for (const IndexedTerm& term : planner.layout.predictors[predictor].indexed) {
      planner.note_level_sum(
          term, {.line = predictor, .left = term.value_slot, .out = SumIndex::gradient + term.first_coefficient});
    }
  }
}

void add_gradient(Planner& planner) {
  planner.add_derivatives(planner.layout.entropy > 0 ? add_entropy(planner) : -1);
  planner.add_form_sums();
  add_coefficient_sums(planner);
  if (const SumRequest& request = planner.plan.request; request == SumRequest{.dropout = request.dropout}) {
    planner.add_networks(true);
  }
}

}  // namespace

PassPlan plan_sums(const Layout& layout, SumRequest request) {
  Planner planner(layout, true, false, request.dropout);
  planner.plan.request = request;
  planner.take_sums(SumIndex::gradient + layout.coefficients);
  const FactorWork work = request.curvature == Curvature::scoring    ? FactorWork::scoring
                          : request.curvature == Curvature::observed ? FactorWork::second
                                                                     : FactorWork::score;
  planner.add_factors(work);
  planner.add_chain_rule(work);
  planner.add_mixing();
  add_assignment(planner, request.assignment);
  planner.add_stage(LikelihoodStage{planner.log_density, planner.lead});
  planner.plan.steps.emplace_back(TotalStep{planner.log_density, 1, 0});
  if (request.tallies != Tallies::none) {
    add_tallies(planner, request.tallies == Tallies::brief);
  }
  if (request.curvature != Curvature::none) {
    plan_curvature(planner, request.curvature);
  }
  add_gradient(planner);
  planner.add_level_steps();
  return std::move(planner.plan);
}

PassPlan plan_squares(const Layout& layout) {
  Planner planner(layout, false);
  planner.take_sums(SumIndex::gradient + layout.coefficients);
  for (int predictor = 0; predictor < layout.predictors.size(); ++predictor) {
    planner.add_stage(LikelihoodStage{predictor});
  }
  add_coefficient_sums(planner);
  planner.add_level_steps();
  return std::move(planner.plan);
}

bool is_bare(const Layout& layout, SumRequest request) {
  const auto has_terms = [&](const Predictor& own) {
    return !layout.blocks[own.block].columns.empty() || !own.indexed.empty() || own.neural;
  };
  return layout.factors.empty() && layout.forms.size() == 1 && layout.forms[0].profile == Profile::falling &&
         std::ranges::none_of(layout.predictors, has_terms) && layout.gate == nullptr && !layout.grouped &&
         layout.known_slot < 0 && layout.entropy == 0 && request.curvature <= Curvature::scoring &&
         request.tallies != Tallies::all && request.assignment == Assignment::posterior;
}

PassPlan plan_bare_sums(const Layout& layout, SumRequest request, bool weighted) {
  Planner planner(layout, true);
  PassPlan& plan = planner.plan;
  const Form& form = layout.forms[0];
  const int components = layout.components;
  plan.steps.clear();
  plan.request = request;
  planner.take_sums(SumIndex::gradient + layout.coefficients);
  planner.add_form_values(form.shape, form.members);
  planner.add_stage(BareMixStage{components, form.members[0].line, planner.log_density, weighted ? planner.joint : -1});
  plan.steps.emplace_back(TotalStep{planner.log_density, 1, 0});
  plan.steps.emplace_back(TotalStep{form.members[0].line, components,
                                    SumIndex::gradient + layout.predictors[form.members[0].line].first_coefficient});
  if (weighted) {
    plan.sums.rows = planner.take_sums(components);
    plan.steps.emplace_back(TotalStep{planner.joint, components, plan.sums.rows});
  }
  planner.add_form_sums();
  plan.sums.tallies_per_component = 2;
  plan.sums.tallies = planner.take_sums(2 * components);
  for (int logit = layout.first_logit(); logit < layout.predictors.size(); ++logit) {
    plan.sums.curvature.push_back({logit, logit, planner.take_sums(1), true});
  }
  return std::move(plan);
}

}  // namespace cumix
