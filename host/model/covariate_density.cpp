#include "host/model/covariate_density.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "host/formula/syntax.hpp"
#include "host/formula/variables.hpp"
#include "host/model/structure.hpp"
#include "host/table/text.hpp"

namespace cumix {
namespace {

using formula::Node;

/// A simulation could not turn a drawn expression back into a column.
std::string column_of(const formula::Formula& whole, const Node& node, bool takes_factor = true) {
  const bool factor = takes_factor && node.calls("factor") && node.operands.size() == 1;
  if ((factor ? node.operands[0] : node).kind != Node::Kind::name) {
    whole.refuse(node.position, "--covariate-density takes a sum of columns, as in x + factor(g) + lognormal(cost)");
  }
  return deparse(node);
}

std::string joint_formula(const std::vector<std::string>& columns) {
  return fmt::format("cbind({}) ~ 1", fmt::join(columns, ", "));
}

}  // namespace

CovariateResponses covariate_responses(const Description& description) {
  CovariateResponses result;
  if (description.covariate_density.empty()) {
    return result;
  }
  if (!description.inflate.empty() || !description.group.empty()) {
    throw InputError("--covariate-density cannot go with --inflate or --group");
  }
  std::string covariance;
  for (const Response& response : description.responses) {
    covariance = response.covariance.empty() ? covariance : response.covariance;
  }
  // Families stand as calls, as networks do elsewhere.
  const std::vector<std::string> families = family_names(description.extensions);
  const std::string_view text = trimmed(description.covariate_density);
  const formula::Formula whole =
      formula::parse(fmt::format("{}{}", text.starts_with('~') ? "" : "~ ", text), false, families);
  const bool sum = whole.terms.kind == Node::Kind::chain && !std::ranges::contains(whole.terms.labels, "-") &&
                   whole.terms.text == "+";
  std::vector<std::string> plain;
  for (const Node& term : sum ? std::span(whole.terms.operands) : std::span(&whole.terms, 1)) {
    if (term.network < 0) {
      plain.push_back(column_of(whole, term));
      continue;
    }
    std::vector<std::string> columns;
    std::ranges::for_each(
        term.operands, [&](const Node& own) { columns.push_back(column_of(whole, own, term.text == "multinomial")); });
    if (const std::optional<VectorKind> kind = find_vector_family(term.text)) {
      result.responses.push_back(
          {joint_formula(columns), {term.text}, {}, {}, *kind <= VectorKind::student ? covariance : ""});
    } else {
      std::ranges::for_each(columns,
                            [&](const std::string& own) { result.responses.push_back({own + " ~ 1", {term.text}}); });
    }
  }
  result.plain_last = !plain.empty();
  if (result.plain_last) {
    result.responses.push_back({joint_formula(plain), {"mvnormal"}, {}, {}, covariance});
  }
  const auto has_covariance = [](const Response& own) {
    return own.families.size() == 1 &&
           find_vector_family(own.families[0]).value_or(VectorKind::direction) <= VectorKind::student;
  };
  if (!covariance.empty() && std::ranges::none_of(result.responses, has_covariance) &&
      std::ranges::none_of(description.responses, has_covariance)) {
    throw InputError("--covariance is for mvnormal, mvt and Gaussian covariates, and the model has none");
  }
  return result;
}

void check_covariates(const Structure& structure) {
  const Design& design = structure.design;
  std::set<int> given;
  for (int response = structure.outcomes(); response < design.responses.size(); ++response) {
    if (structure.has_trials(response)) {
      throw InputError("--covariate-density: multinomial has no density of the counts' total; for counts use poisson");
    }
    given.merge(variables_in(design.responses[response].values[0].value));
  }
  if (given.empty()) {
    return;
  }
  for (const DesignColumn& column : structure.gate_columns()) {
    if (std::ranges::any_of(variables_in(column.value), [&](int variable) { return given.contains(variable); })) {
      throw InputError(
          fmt::format("the gate has {}, but --covariate-density already makes the weights depend on that, and with "
                      "both the density would not add up to 1; leave it out of one",
                      column.name));
    }
  }
  for (const ResponseColumns& response : design.responses | std::views::take(structure.outcomes())) {
    for (const DesignColumn& column : response.values) {
      if (const std::set<int> read = variables_in(column.value); !read.empty() && std::ranges::includes(given, read)) {
        throw InputError(fmt::format("{} is a response, so --covariate-density would count it twice", column.name));
      }
    }
  }
}

}  // namespace cumix
