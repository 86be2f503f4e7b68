#include "host/api/restrained.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>

#include "cumix/error.hpp"
#include "host/solvers/health.hpp"

namespace cumix {
namespace {

enum class Restraint : std::uint8_t { weak_ridge, chosen_ridge, shared_scale };

Terms restrained(Terms terms, const Scaling& scaling, Restraint restraint) {
  PenalisedTerm ridge{PenalisedTerm::Kind::ridge, "ridge(slopes)", terms.plain_columns()};
  for (const int column : ridge.columns) {
    ridge.scales.push_back(scaling.columns[column].scale);
  }
  if (restraint == Restraint::weak_ridge) {
    ridge.lambda = {0.005};
  }
  terms.penalised.push_back(std::move(ridge));
  if (restraint == Restraint::shared_scale) {
    terms.shared.assign(terms.columns.size(), true);
    terms.shared_intercept = terms.intercept;
  }
  return terms;
}

bool is_scale_with_slopes(const Structure& structure, const Role& role) {
  return role.parameter == 1 && structure.vector_of(role.response) == nullptr &&
         structure.family(role).traits.continuous() && !structure.terms(role).plain_columns().empty();
}

std::optional<Found> try_to_find(Posed posed, const Options& options, Hints hints = {}) {
  try {
    return find_maximum(std::move(posed), options, std::move(hints));
  } catch (const NoFitError&) {
    return std::nullopt;
  }
}

std::optional<Found> find_restrained(const Loaded& loaded, const Problem& plain, const Options& options,
                                     Restraint restraint) {
  Structure structure = plain.structure;
  std::map<int, int> replaced;
  for (Role& role : structure.roles) {
    if (is_scale_with_slopes(structure, role)) {
      const auto [entry, fresh] = replaced.try_emplace(role.terms, static_cast<int>(structure.design.terms.size()));
      if (fresh) {
        structure.design.terms.push_back(restrained(structure.terms(role), plain.scaling, restraint));
      }
      role.terms = entry->second;
    }
  }
  return try_to_find(loaded.pose(std::move(structure), false), options);
}

std::optional<Found> find_from_weak_ridge(const Loaded& loaded, const Problem& plain, const Options& options) {
  const std::optional<Found> guide = find_restrained(loaded, plain, options, Restraint::weak_ridge);
  if (!guide) {
    return std::nullopt;
  }
  Hints hints{plain.project(guide->posed.problem->map.to_engine(guide->maximum.theta))};
  Options own = options;
  own.starts = std::max(options.starts, 2 * plain.k() + 20);
  return try_to_find(loaded.pose(plain.k()), own, std::move(hints));
}

std::optional<Found> fall_back(const Loaded& loaded, const Problem& plain, const Options& options) {
  std::optional<Found> found = find_restrained(loaded, plain, options, Restraint::chosen_ridge);
  const bool shared = !found;
  found = shared ? find_restrained(loaded, plain, options, Restraint::shared_scale) : std::move(found);
  // Only rows that are fitted exactly can collapse a shared scale.
  if (!found || (shared && found->maximum.summary.search.starts_collapsed > 0)) {
    return std::nullopt;
  }
  std::vector<std::string>& warnings = found->maximum.summary.warnings;
  warnings.insert(
      warnings.begin(),
      fmt::format("the data are too few for {} components with covariates in their scales: every start collapsed. "
                  "So the scales' slopes have a ridge penalty{}. Compare a smaller -k or a simpler --param",
                  plain.k(), shared ? ", and all components share one scale" : ""));
  return found;
}

/// Smaller is better.
double rank_of(const Found& found) { return found.maximum.summary.bic + 2 * found.maximum.charge; }

}  // namespace

Found find_with_restraint(const Loaded& loaded, int components, const Options& options) {
  Posed posed = loaded.pose(components);
  const Problem& plain = *posed.problem;
  const auto has_slopes = [&](const Role& role) { return is_scale_with_slopes(plain.structure, role); };
  const bool applies = components > 1 && std::ranges::any_of(plain.structure.roles, has_slopes);
  if (!applies) {
    return find_maximum(std::move(posed), options, {});
  }
  try {
    Found found = find_maximum(loaded.pose(components), options, {});
    const SearchReport& search = found.maximum.summary.search;
    if (!plain.stopped() && search.starts_at_best < 2 && 5 * search.starts_collapsed > search.starts) {
      if (std::optional<Found> other = find_from_weak_ridge(loaded, plain, options);
          other && rank_of(*other) < rank_of(found)) {
        return std::move(*other);
      }
    }
    return found;
  } catch (const NoFitError&) {
    for (const auto find : {+find_from_weak_ridge, +fall_back}) {
      if (std::optional<Found> found = plain.stopped() ? std::nullopt : find(loaded, plain, options)) {
        return std::move(*found);
      }
    }
    throw;
  }
}

}  // namespace cumix
