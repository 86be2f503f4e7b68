#include "host/report/penalties.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "host/report/grid.hpp"

namespace cumix {
namespace {

std::string level_counts(const Summary& summary) {
  std::map<std::string, int> counts;
  for (const Coefficient& coefficient : summary.coefficients) {
    if (!coefficient.block.empty() && coefficient.penalty.empty()) {
      ++counts[coefficient.block];
    }
  }
  std::string text;
  for (const auto& [name, count] : counts) {
    text += fmt::format("\nThe {} coefficients of {} are not shown; --json lists them.\n", count, printable(name));
  }
  return text;
}

}  // namespace

std::string penalties_text(const Fitted& fitted) {
  const Summary& summary = fitted.summary;
  std::vector<std::vector<std::string>> rows{{"", "", "coefficients", "effective df", "lambda", "", ""}};
  for (const PenalisedFit& term : summary.penalties) {
    const bool prefixed = fitted.structure.outcomes() > 1 && term.parameter != "logit";
    rows.push_back(
        {fmt::format("{}{}[{}]", prefixed ? term.response + "." : "", term.parameter, fmt::join(term.components, ",")),
         term.term, std::to_string(term.coefficients), fmt::format("{:.2f}", term.edf),
         fmt::format("{:.4g}", fmt::join(term.lambda, ", ")),
         !term.automatic                                        ? "given"
         : term.penalty == "kernel"                             ? "cross-validated"
         : term.penalty == "smooth" || term.penalty == "random" ? "estimated"
                                                                : "by BIC",
         term.sd           ? fmt::format("sd {:.4g}", *term.sd)
         : term.bandwidth  ? fmt::format("bandwidth {:.4g}", *term.bandwidth)
         : term.neighbours ? fmt::format("{:.0f} neighbours", *term.neighbours)
                           : ""});
  }
  return (summary.penalties.empty() ? "" : "\nPenalised terms\n" + grid(rows, 2)) + level_counts(summary);
}

}  // namespace cumix
