#include "host/model/covariate_density.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "host/formula/syntax.hpp"
#include "host/model/structure.hpp"
#include "host/table/text.hpp"

namespace cumix {
namespace {

using formula::Node;

/// A simulation could not turn a drawn expression back into a column.
std::string column_of(const formula::Formula& whole, const Node& node) {
  const bool factor = node.calls("factor") && node.operands.size() == 1;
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
    std::ranges::for_each(term.operands, [&](const Node& own) { columns.push_back(column_of(whole, own)); });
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
  return result;
}

}  // namespace cumix
