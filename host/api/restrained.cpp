#include "host/api/restrained.hpp"

#include <fmt/format.h>

#include <map>

#include "cumix/error.hpp"

namespace cumix {
namespace {

Terms restrained(Terms terms, const Scaling& scaling, bool shared) {
  PenalisedTerm ridge{PenalisedTerm::Kind::ridge, "ridge(slopes)", terms.plain_columns()};
  for (const int column : ridge.columns) {
    ridge.scales.push_back(scaling.columns[column].scale);
  }
  terms.penalised.push_back(std::move(ridge));
  if (shared) {
    terms.shared.assign(terms.columns.size(), true);
    terms.shared_intercept = terms.intercept;
  }
  return terms;
}

std::optional<Structure> restrained(const Problem& problem, bool shared) {
  Structure structure = problem.structure;
  std::map<int, int> replaced;
  for (Role& role : structure.roles) {
    if (role.parameter == 1 && structure.family(role).traits.continuous() &&
        !structure.terms(role).plain_columns().empty()) {
      const auto [entry, fresh] = replaced.try_emplace(role.terms, static_cast<int>(structure.design.terms.size()));
      if (fresh) {
        structure.design.terms.push_back(restrained(structure.terms(role), problem.scaling, shared));
      }
      role.terms = entry->second;
    }
  }
  return replaced.empty() ? std::nullopt : std::optional(std::move(structure));
}

}  // namespace

std::optional<Found> find_with_restrained_scales(const Loaded& loaded, int components, const Options& options) {
  const Posed plain = loaded.pose(components);
  for (const bool shared : {false, true}) {
    std::optional<Structure> structure = restrained(*plain.problem, shared);
    if (!structure || components == 1) {
      break;
    }
    try {
      Found found = find_maximum(loaded.pose(std::move(*structure), false), options, {});
      Summary& summary = found.maximum.summary;
      // Only rows that are fitted exactly can collapse a shared scale.
      if (shared && summary.search.starts_collapsed > 0) {
        break;
      }
      summary.warnings.insert(
          summary.warnings.begin(),
          fmt::format("the data are too few for {} components with covariates in their scales: every start collapsed. "
                      "So the scales' slopes have a ridge penalty{}. Compare a smaller -k or a simpler --param",
                      components, shared ? ", and all components share one scale" : ""));
      return found;
    } catch (const NoFitError&) {
      continue;
    }
  }
  return std::nullopt;
}

}  // namespace cumix
