#include "host/model/degeneracy.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include <ranges>
#include "host/model/linalg.hpp"

namespace cumix {
namespace {

const Terms& mean_terms(const Structure& structure, const VectorResponse& vector, int component) {
  return structure.terms(*std::ranges::find_if(structure.roles, [&](const Role& role) {
    return role.component == component && role.response == vector.last();
  }));
}

/// The unpenalised columns that every component's mean has.
std::vector<int> common_columns(const Structure& structure, const VectorResponse& vector) {
  const Terms& first = mean_terms(structure, vector, 0);
  for (const Role& role : structure.roles) {
    if (role.response == vector.last() && role.parameter == 0 && !role.held && &structure.terms(role) != &first) {
      return {};
    }
  }
  return first.plain_columns();
}

/// With fewer, some covariance is singular however the rows are shared out.
double least_rows(const Structure& structure, const VectorResponse& vector, int components) {
  const Terms& terms = mean_terms(structure, vector, 0);
  const double mean = terms.shares_any()
                          ? 0
                          : (terms.intercept ? 1 : 0) + static_cast<double>(common_columns(structure, vector).size());
  if (!vector.elliptical()) {
    return vector.kind == VectorKind::direction ? 2 * components : structure.group.empty() ? components : 0;
  }
  return vector.covariance == Covariance::tied ? components * mean + vector.dimension
                                               : components * (mean + (vector.correlated() ? vector.dimension : 1));
}

/// Rows that differ anywhere almost surely differ in this sum.
Expression fingerprint(const Structure& structure, const Scaling& scaling) {
  Expression sum = constant_expression(0);
  const auto add = [&](const Expression& value, Standardisation by) {
    const double weight = 1 + RandomKey().uniform(sum.size());
    sum = binary(std::move(sum), unary(value, {Op::standardise, 0, by.centre, by.scale / weight}), Op::add);
  };
  for (std::size_t r = 0; r < scaling.responses.size(); ++r) {
    add(structure.design.responses[r].values[0].value, scaling.responses[r]);
  }
  for (std::size_t j = 0; j < scaling.columns.size(); ++j) {
    add(structure.design.columns[j].value, scaling.columns[j]);
  }
  return sum;
}

void check_rows(const Structure& structure, const Scaling& scaling, const VectorResponse& vector, int components,
                const Scanner& scanner) {
  // A prior is centred on the covariance of all rows, so it needs what one component does.
  const bool has_prior = structure.prior.covariance > 0;
  components = has_prior ? 1 : components;
  const double for_one = least_rows(structure, vector, 1);
  const auto needed =
      static_cast<std::size_t>(has_prior && !vector.correlated() ? 0 : least_rows(structure, vector, components));
  const std::size_t found = needed < 2 ? needed : scanner.distinct(fingerprint(structure, scaling), needed).size();
  if (found < needed) {
    const bool enough_for_one = static_cast<double>(found) >= for_one;
    throw InputError(fmt::format(
        "the data has {} distinct row{}, but {} component{} of {} with {} {}{} need{} at least {}; use {}{}", found,
        found == 1 ? "" : "s", components, components == 1 ? "" : "s", name_of(vector.kind), vector.dimension,
        vector.levels.empty() ? "column" : "level", vector.dimension == 1 ? "" : "s", components == 1 ? "s" : "",
        needed, enough_for_one ? "a smaller -k" : "more rows",
        !vector.correlated() ? ""
        : enough_for_one     ? ", --covariance diagonal or --prior default"
                             : ", fewer columns or --covariance diagonal"));
  }
}

/// Factors the correlations of the covariates and then the columns, up to the first column that leaves nothing.
std::string find_dependence(const Structure& structure, const VectorResponse& vector, const Scanner& scanner) {
  std::vector<DesignColumn> columns;
  std::ranges::transform(common_columns(structure, vector), std::back_inserter(columns),
                         [&](int column) { return structure.design.columns[column]; });
  const auto covariates = static_cast<int>(columns.size());
  for (int response = vector.first; response <= vector.last(); ++response) {
    columns.push_back(structure.design.responses[response].values[0]);
  }
  const auto size = static_cast<int>(columns.size());
  const bool related = vector.correlated() || covariates > 0;
  const ColumnSums sums =
      scanner.sums(columns | std::views::transform(&DesignColumn::value) | std::ranges::to<std::vector>(), related);
  for (int j = covariates; j < size; ++j) {
    if (sums.deviation[j] == 0) {
      throw InputError(
          fmt::format("the response column {} is {} in every row, so it has no variance; leave it out of cbind",
                      columns[j].name, sums.mean[j]));
    }
  }
  Matrix factor(related ? size : 0);
  for (int j = 0; j < factor.size(); ++j) {
    factor(j, j) = 1;
  }
  for (int j = 0; j < factor.size(); ++j) {
    const int earlier = vector.correlated() ? j : std::min(j, covariates);
    Vector along(size);
    std::copy_n(&sums.correlation[static_cast<std::size_t>(j) * size], earlier, along.begin());
    solve_lower(factor, along);
    const double left = 1 - dot(std::span(along).first(earlier), along);
    if (left > 1e-9 && (j < covariates || vector.correlated())) {
      for (int i = 0; i < earlier; ++i) {
        factor(j, i) = along[i];
      }
      factor(j, j) = std::sqrt(left);
    } else if (left <= 1e-9 && j >= covariates) {
      solve_lower_transposed(factor, along);
      std::vector<std::string> names;
      for (int i = 0; i < earlier; ++i) {
        names.insert(names.end(), std::fabs(along[i]) > 1e-6 && names.size() < 20 ? 1 : 0, columns[i].name);
      }
      const std::string cause = fmt::format(
          "the response column {} is a linear function of {}, so the covariance is singular "
          "and the likelihood has no maximum; leave it out of cbind",
          columns[j].name, fmt::join(names, ", "));
      return left < 1e-15 ? throw InputError(cause) : cause;
    }
  }
  return {};
}

}  // namespace

std::string find_degeneracy(const Structure& structure, const Scaling& scaling, int components,
                            const Scanner& scanner) {
  std::string cause;
  for (const VectorResponse& vector : structure.vectors) {
    check_rows(structure, scaling, vector, components, scanner);
    if (vector.elliptical() && vector.covariance != Covariance::spherical && cause.empty()) {
      cause = find_dependence(structure, vector, scanner);
    }
  }
  return cause;
}

}  // namespace cumix
