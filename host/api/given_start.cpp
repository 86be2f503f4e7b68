#include "host/api/given_start.hpp"

#include <fmt/format.h>

#include <map>

#include "host/inference/coefficients.hpp"

namespace cumix {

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
  Vector theta = problem.project(
      problem.map.standardised(problem.layout, match_coefficients(problem, saved.summary.coefficients)));
  std::vector<int> frozen;
  for (const int component : options.freeze) {
    if (component < 1 || component > theirs.k()) {
      throw refuse(fmt::format("has no component {} for --freeze", component));
    }
    frozen.push_back(component - 1);
  }
  if (!frozen.empty()) {
    problem.freeze(frozen, theta);
  }
  return theirs.k() == ours.k() ? Hints{std::move(theta)} : Hints{};
}

}  // namespace cumix
