#include "host/model/lowering.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include <ranges>
#include "host/model/joint_forms.hpp"
#include "host/model/recipe.hpp"
#include "host/model/von_mises.hpp"

namespace cumix {
namespace {

using Kind = Output::Kind;

/// The component of a joint that has the predictor. The joint is null if none has.
std::pair<const Joint*, int> owner_of(const ModelLayout& model, int predictor) {
  for (const Joint& joint : model.joints) {
    const auto k = static_cast<int>(std::ranges::upper_bound(joint.components, predictor, {}, &Members::first) -
                                    joint.components.begin()) -
                   1;
    if (k >= 0 && predictor < joint.end(k)) {
      return {&joint, k};
    }
  }
  return {};
}

bool is_location(const Members& members, int predictor) {
  return predictor < members.location(members.dimension) && (predictor - members.first) % members.each == 0;
}

/// The response whose own distribution the output needs, or -1.
int described_by(const ModelLayout& model, const Output& output) {
  if (output.kind == Kind::component_mean || output.kind == Kind::component_variance) {
    return model.factors[output.index].response;
  }
  return output.kind >= Kind::mean ? output.index : -1;
}

int block_size(const PassPlan& plan, int predictor) {
  const auto width = static_cast<int>(1 + plan.layout.columns(predictor).size());
  return plan.request.intercepts_only ? 1 : width * (width + 1) / 2;
}

const CurvatureBlock& block_of(const SumIndex& index, int predictor) {
  return *std::ranges::lower_bound(index.curvature, predictor, {}, &CurvatureBlock::a);
}

auto levels_of(const SumIndex& index, int predictor) {
  return std::ranges::equal_range(index.levels, predictor, {}, &LevelSums::predictor);
}

}  // namespace

Lowering::Lowering(const ModelLayout& model, std::span<const Output> wanted)
    : layout{.components = model.components,
             .gate = model.gate,
             .exclusive = model.exclusive,
             .grouped = model.grouped,
             .known_slot = model.known_slot,
             .given_slots = model.given_slots,
             .entropy = model.entropy,
             .ensemble = model.ensemble,
             .masses = model.masses,
             .first_given = model.first_given},
      model_(model),
      places_(model.predictors.size(), -1) {
  const bool densities = wanted.empty() || model.first_given || std::ranges::any_of(wanted, &Output::needs_posterior);
  for (const Joint& joint : model.joints | std::views::take(densities ? model.joints.size() : 0)) {
    Form& form = layout.forms.emplace_back(Form{joint.shape, profile_of(joint), joint.first_response});
    for (const Members& members : joint.components) {
      form.members.push_back({.means = joint.moving ? static_cast<int>(layout.predictors.size()) : -1});
      for (int j = 0; j < members.dimension && joint.moving; ++j) {
        copy(members.location(j));
      }
    }
  }
  std::set<const Joint*> described;
  std::map<int, int> shown;  // The parameters of joints among the outputs.
  for (const Output& output : wanted) {
    described.insert(model.joint_of(described_by(model, output)));
    if (output.kind == Kind::parameter && owner_of(model, output.index).first != nullptr &&
        !shown.contains(output.index)) {
      shown[output.index] =
          model.is_constant(output.index) ? naturals_[output.index] = layout.add_predictor({}) : copy(output.index);
    }
  }
  for (int k = 0; k < model.components; ++k) {
    for (int response = 0; response < model.factors.size() / model.components; ++response) {
      const Joint* const joint = model.joint_of(response);
      if (joint == nullptr || k >= joint->components.size()) {
        add_factor(model.factor(k, response));
      } else if (response == joint->first_response && described.contains(joint)) {
        add_marginals(*joint, k);
      }
    }
    for (Form& form : layout.forms) {
      for (int j = 0; k < form.members.size() && j < profile_lines(form.profile); ++j) {
        form.members[k].line = layout.add_predictor({}) - j;
      }
    }
  }
  for (int k = 0; k < model.components; ++k) {
    copy(model.first_logit() + k);
  }
  for (const SoftmaxStage& softmax : model.softmaxes) {
    if (places_[softmax.first] >= 0) {
      layout.softmaxes.push_back({places_[softmax.first], softmax.count});
    }
  }
  add_networks();
  for (Form& form : layout.forms) {
    for (FormMember& member : form.members) {
      member.first_constant = std::exchange(layout.coefficients, layout.coefficients + form.shape.constants());
    }
    form.identity = layout.coefficients;
    layout.coefficients += form.profile == Profile::direction ? 1 + 3 * form.shape.dimension : 0;
  }
  for (const Output& output : wanted) {
    const bool of_joint = output.kind == Kind::parameter && shown.contains(output.index);
    outputs.push_back(of_joint ? Output{Kind::predictor, shown[output.index]} : lowered(output));
  }
}

int Lowering::copy(int predictor) {
  const Predictor& own = model_.predictors[predictor];
  const int place = layout.add_predictor(model_.columns(predictor));
  layout.predictors.back().link = own.link;
  for (const IndexedTerm& term : own.indexed) {
    layout.add_indexed(term.level_slot, term.value_slot, term.levels, term.binned);
  }
  copies_.emplace_back(predictor, place);
  return places_[predictor] = place;
}

void Lowering::add_factor(const Factor& factor) {
  factors_[{factor.component, factor.response}] = static_cast<int>(layout.factors.size());
  layout.factors.push_back(factor);
  layout.factors.back().first_predictor = static_cast<int>(layout.predictors.size());
  for (int j = 0; j < factor.family->traits.parameter_count; ++j) {
    copy(factor.first_predictor + j);
  }
}

/// A column of a t is a t. A coordinate of a direction gets the normal with its mean and variance.
void Lowering::add_marginals(const Joint& joint, int component) {
  for (int j = 0; j < joint.dimension(); ++j) {
    add_factor(model_.factor(component, joint.first_response + j));
    Factor& factor = layout.factors.back();
    factor.silent = true;
    if (joint.kind == VectorKind::student || joint.kind == VectorKind::direction) {
      factor.family = &find_family(joint.kind == VectorKind::student ? "student_t" : "normal");
      copy(joint.components[component].last());
    }
  }
}

Output Lowering::lowered(Output output) {
  if (output.kind == Kind::parameter) {
    output.index = places_[output.index];
  } else if (output.kind == Kind::component_mean || output.kind == Kind::component_variance) {
    output.index = factors_[{model_.factors[output.index].component, model_.factors[output.index].response}];
  }
  return output;
}

void Lowering::lower_marginals(const Joint& joint, int component, std::span<const double> coefficients,
                               std::span<double> lowered) const {
  const Members& members = joint.components[component];
  const Vector direction = natural_locations(model_, joint.kind, members, coefficients);
  const VonMises law(members.dimension, std::exp(coefficients[model_.intercept(members.last())]));
  const double across = law.length / law.kappa;
  const double along = std::fmax(0, 1 - law.length * law.length - (members.dimension - 1) * across);
  for (int j = 0; j < members.dimension; ++j) {
    const Factor& factor = layout.factors[factors_.at({component, joint.first_response + j})];
    const int first = layout.predictors[factor.first_predictor].first_coefficient;
    lowered[first] = law.length * direction[j];
    lowered[first + 1] = 0.5 * std::log(std::lerp(across, along, direction[j] * direction[j]));
  }
}

void Lowering::lower(std::span<const double> coefficients, std::span<double> lowered) const {
  for (const auto& [from, to] : copies_) {
    std::ranges::copy(all_coefficients_of(model_, from, coefficients),
                      &lowered[layout.predictors[to].first_coefficient]);
  }
  lower_networks(coefficients, lowered);
  for (const auto& [from, to] : naturals_) {
    const auto [joint, k] = owner_of(model_, from);
    const Members& members = joint->components[k];
    const double eta = coefficients[model_.intercept(from)];
    const bool rho = from >= members.location(members.dimension) && from < members.last();
    double& natural = lowered[layout.predictors[to].first_coefficient];
    natural = rho ? std::tanh(eta) : is_location(members, from) ? eta : std::exp(eta);
    if (!joint->elliptical() && is_location(members, from)) {
      natural = natural_locations(model_, joint->kind, members, coefficients)[from - members.first];
    }
  }
  for (std::size_t index = 0; index < model_.joints.size(); ++index) {
    const Joint& joint = model_.joints[index];
    for (int k = 0; k < joint.components.size(); ++k) {
      if (joint.kind == VectorKind::direction && factors_.contains({k, joint.first_response})) {
        lower_marginals(joint, k, coefficients, lowered);
      }
      if (!layout.forms.empty()) {
        const FormMember& member = layout.forms[index].members[k];
        write_form(model_, joint, k, coefficients, lowered.subspan(member.first_constant, joint.shape.constants()),
                   lowered.subspan(layout.predictors[member.line].first_coefficient + 1));
      }
    }
  }
  for (const Form& form : layout.forms) {
    for (int j = 0; j < form.shape.dimension && form.profile == Profile::direction; ++j) {
      lowered[form.identity + 1 + form.shape.dimension + 2 * j] = 1;
    }
  }
}

// After the gradient come all the engine's sums that follow its own, and then the curvature of the joints' predictors.
SumIndex Lowering::index_for(const PassPlan& plan) const {
  const SumIndex& found = plan.sums;
  const int shift = model_.coefficients - layout.coefficients;
  SumIndex index{.size = found.size + shift,
                 .tallies = found.tallies + shift,
                 .tallies_per_component = found.tallies_per_component,
                 .entropy = found.entropy < 0 ? -1 : found.entropy + shift};
  index.statistics.resize(found.statistics.empty() ? 0 : model_.predictors.size(), -1);
  for (int predictor = 0; predictor < places_.size() && plan.request.curvature == Curvature::scoring; ++predictor) {
    const auto [joint, k] = owner_of(model_, predictor);
    const int place = places_[predictor];
    if (place < 0) {
      index.curvature.push_back({predictor, predictor, index.size++, true});
      continue;
    }
    // All of a component's means have the first one's curvature, each times its own factor.
    const int source = joint == nullptr ? place : places_[joint->components[k].first];
    const auto offset = [&](int own, int size) {
      return joint == nullptr ? own + shift : std::exchange(index.size, index.size + size);
    };
    index.curvature.push_back(
        {predictor, predictor, offset(block_of(found, source).offset, block_size(plan, source)), true});
    for (const LevelSums& levels : levels_of(found, source)) {
      const int size = levels.lines * layout.predictors[source].indexed[levels.term].levels;
      index.levels.push_back({predictor, levels.term, offset(levels.offset, size), levels.lines});
    }
    if (!found.statistics.empty() && found.statistics[place] >= 0) {
      index.statistics[predictor] = found.statistics[place] + shift;
    }
  }
  return index;
}

void Lowering::lift_means(const PassPlan& plan, const SumIndex& index, std::size_t joint, int component,
                          std::span<const double> coefficients, std::span<const double> found,
                          std::span<double> sums) const {
  const MeanFactors factors(model_, model_.joints[joint], component, coefficients);
  const Members& members = factors.ellipse.members;
  const std::span<double> gradient = sums.subspan(SumIndex::gradient, model_.coefficients);
  for (std::size_t c = 0; c < all_coefficients_of(model_, members.first, gradient).size(); ++c) {
    factors.combine([&](int j) -> double& { return gradient[model_.intercept(members.location(j)) + c]; });
  }
  const int source = places_[members.first];
  for (int j = 0; j < members.dimension && plan.request.curvature == Curvature::scoring; ++j) {
    const double factor = factors.precision * std::pow(factors.ellipse.inverse(j, j), 2);
    add_scaled(sums.subspan(index.curvature[members.location(j)].offset, block_size(plan, source)), factor,
               found.subspan(block_of(plan.sums, source).offset));
    for (const auto& [to, from] :
         std::views::zip(levels_of(index, members.location(j)), levels_of(plan.sums, source))) {
      add_scaled(sums.subspan(to.offset, to.lines * layout.predictors[source].indexed[to.term].levels), factor,
                 found.subspan(from.offset));
    }
  }
}

void Lowering::lift(const PassPlan& plan, const SumIndex& index, std::span<const double> coefficients,
                    std::span<const double> found, double epsilon, std::span<double> sums) const {
  const std::span<double> gradient = sums.subspan(SumIndex::gradient, model_.coefficients);
  const std::span<const double> engine_gradient = found.subspan(SumIndex::gradient);
  sums[0] = found[0];
  std::ranges::copy(engine_gradient.subspan(layout.coefficients), gradient.data() + gradient.size());
  for (const auto& [from, to] : copies_) {
    const std::span<double> own = all_coefficients_of(model_, from, gradient);
    std::copy_n(&engine_gradient[layout.predictors[to].first_coefficient], own.size(), own.begin());
  }
  lift_networks(coefficients, engine_gradient, gradient);
  Vector weights(model_.predictors.size());
  for (std::size_t j = 0; j < model_.joints.size(); ++j) {
    const Joint& joint = model_.joints[j];
    for (int k = 0; k < joint.components.size(); ++k) {
      const FormSums own{engine_gradient.subspan(layout.predictors[layout.forms[j].members[k].line].first_coefficient),
                         found.subspan(plan.sums.forms[j] + k * joint.shape.sums(), joint.shape.sums()), epsilon};
      read_form(model_, joint, k, coefficients, own, gradient, weights);
      if (joint.moving) {
        lift_means(plan, index, j, k, coefficients, found, sums);
      }
    }
  }
  for (const CurvatureBlock& block : index.curvature) {
    sums[block.offset] += weights[block.a];
  }
}

}  // namespace cumix
