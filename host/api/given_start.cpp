#include "host/api/given_start.hpp"

#include <fmt/format.h>

#include <map>

#include <algorithm>
#include <cmath>
#include <ranges>
#include "host/inference/coefficients.hpp"

namespace cumix {
namespace {

/// What a column learnt from its data.
Expression learnt_by(const DesignColumn& column) {
  Expression steps = column.value;
  std::erase_if(steps, [](const Instruction& step) { return step.op != Op::standardise && step.op != Op::recurrence; });
  return steps;
}

/// Sums over the same rows round differently on another device, or another number of ranks.
bool learnt_alike(const DesignColumn& left, const DesignColumn& right) {
  return std::ranges::equal(learnt_by(left), learnt_by(right), [](const Instruction& x, const Instruction& y) {
    const double unit = x.op == Op::standardise ? std::fabs(x.b) : 1;
    return x.op == y.op && std::fabs(x.a - y.a) <= 1e-9 * unit + 1e-14 * std::fabs(x.a) &&
           std::fabs(x.b - y.b) <= 1e-9 * std::fabs(x.b);
  });
}

/// Names something of these components, from 1, that theta does not keep as it was saved. Empty if it keeps all.
std::string first_change(const Problem& problem, const Vector& theta, const Fitted& saved,
                         std::span<const int> components) {
  const std::vector<Coefficient> listed = list_coefficients(problem, problem.map.to_user(theta));
  const auto ours = by_key(listed);
  const auto theirs = by_key(saved.summary.coefficients);
  const auto counts = [&](const CoefficientKey& key) {
    return std::ranges::contains(components, std::get<0>(key)) && std::get<1>(key) != "gate";
  };
  for (const auto& [key, own] : theirs) {
    const double now = ours.contains(key) ? ours.at(key)->estimate : 0;
    if (counts(key) && std::fabs(now - own->estimate) > 1e-6 * std::fabs(own->estimate) + 1e-9) {
      return own->label;
    }
  }
  for (const auto& [key, own] : ours) {
    if (counts(key) && !theirs.contains(key) && own->term == "(Intercept)" && own->parameter != "rho") {
      return own->label;
    }
  }
  for (const DesignColumn& column : problem.structure.design.columns) {
    const auto twin = std::ranges::find(saved.structure.design.columns, column.name, &DesignColumn::name);
    const auto uses = [&](const CoefficientKey& key) { return counts(key) && std::get<3>(key) == column.name; };
    if (twin != saved.structure.design.columns.end() && !learnt_alike(*twin, column) &&
        std::ranges::any_of(theirs | std::views::keys, uses)) {
      return column.name + ", which is learnt from the data,";
    }
  }
  return {};
}

bool alike_but_for_numbers(const Structure& ours, const Structure& theirs) {
  const auto same_terms = [&](const Role& a, const Role& b) {
    const Terms& own = ours.terms(a);
    const Terms& other = theirs.terms(b);
    return own.columns_read() == other.columns_read() && own.networks == other.networks &&
           std::ranges::equal(own.indexed, other.indexed, {}, &IndexedFactor::labels, &IndexedFactor::labels);
  };
  const auto same_shape = [](const NetworkShape& a, const NetworkShape& b) {
    return a.widths == b.widths && a.activation == b.activation && a.bias == b.bias;
  };
  return std::ranges::equal(ours.design.columns, theirs.design.columns, {}, &DesignColumn::name, &DesignColumn::name) &&
         std::ranges::equal(ours.design.networks, theirs.design.networks, same_shape) &&
         std::ranges::equal(ours.roles, theirs.roles, same_terms);
}

/// The saved coefficients, with the first layers changed to suit the way that this problem standardises their inputs.
Vector with_inputs_of(const Problem& problem, const Fitted& saved) {
  Vector coefficients = saved.coefficients;
  for (const Network& network : problem.layout.networks) {
    const Layer& layer = network.layers.front();
    for (const auto& [unit, j] :
         std::views::cartesian_product(std::views::iota(0, layer.units), std::views::iota(0, layer.inputs))) {
      const Instruction& ours = problem.structure.design.columns[network.inputs[j]].value.back();
      const Instruction& theirs = saved.structure.design.columns[network.inputs[j]].value.back();
      double& weight = coefficients[layer.unit(unit) + 1 + j];
      coefficients[layer.unit(unit)] += weight * (ours.a - theirs.a) / theirs.b;
      weight *= ours.b / theirs.b;
    }
  }
  return coefficients;
}

}  // namespace

bool has_start(const Options& options) {
  return !options.start_labels.empty() || !options.start_posteriors.empty() || !options.start_model.empty();
}

Hints start_from_model(Problem& problem, const Fitted& saved, const Options& options) {
  const Structure& ours = problem.structure;
  const Structure& theirs = saved.structure;
  const auto refuse = [&](const std::string& cause) {
    return InputError(fmt::format("--start-model {} {}", options.start_model.string(), cause));
  };
  if (theirs.k() > ours.k() || (theirs.k() < ours.k() && options.freeze.empty())) {
    throw refuse(fmt::format("has {} components, but this model has {}", theirs.k(), ours.k()));
  }
  const auto name_in = [](const Structure& structure, const Role& role) {
    return std::tuple(role.component, structure.response_name(role), std::string(structure.parameter(role).name));
  };
  std::map<std::tuple<int, std::string, std::string>, Link> links;
  for (const Role& role : theirs.roles) {
    links[name_in(theirs, role)] = theirs.parameter(role).link;
  }
  bool related = false;
  for (const Role& role : ours.roles) {
    const auto found = links.find(name_in(ours, role));
    if (role.response == Role::gate || role.held || found == links.end()) {
      continue;
    }
    related = true;
    if (const Parameter own = ours.parameter(role); own.link != found->second) {
      throw refuse(fmt::format("has the {} link for {}, but this model has {}; start from its posteriors instead",
                               link_name(found->second), own.name, link_name(own.link)));
    }
  }
  if (!related) {
    throw refuse("has no parameter of any response in common with this model");
  }
  if (ours.neural() && theirs.neural() && !alike_but_for_numbers(ours, theirs)) {
    throw refuse("has other terms or networks than this model, so its weights cannot serve");
  }
  Vector theta = problem.project(problem.map.standardised(
      problem.layout, ours.neural() && theirs.neural() ? with_inputs_of(problem, saved)
                                                       : match_coefficients(problem, saved.summary.coefficients)));
  std::vector<int> frozen;
  for (const int component : options.freeze) {
    if (component < 1 || component > theirs.k()) {
      throw refuse(fmt::format("has no component {} for --freeze", component));
    }
    frozen.push_back(component - 1);
  }
  if (!frozen.empty()) {
    if (const std::string change = first_change(problem, theta, saved, options.freeze); !change.empty()) {
      throw refuse(fmt::format(
          "cannot be frozen in this model, where {} would differ; use the same terms, columns and covariance", change));
    }
    problem.freeze(frozen, theta);
  }
  return theirs.k() == ours.k() ? Hints{std::move(theta)} : Hints{};
}

}  // namespace cumix
