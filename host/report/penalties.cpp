#include "host/report/penalties.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "host/report/grid.hpp"
#include "host/table/csv.hpp"

namespace cumix {
namespace {

std::string cell(double value) { return std::isnan(value) ? "," : fmt::format(",{}", value); }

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
    const bool prefixed = fitted.structure.families.size() > 1 && term.parameter != "logit";
    rows.push_back(
        {fmt::format("{}{}[{}]", prefixed ? term.response + "." : "", term.parameter, fmt::join(term.components, ",")),
         term.term, std::to_string(term.coefficients), fmt::format("{:.2f}", term.edf),
         fmt::format("{:.4g}", fmt::join(term.lambda, ", ")),
         !term.automatic                                        ? "given"
         : term.penalty == "smooth" || term.penalty == "random" ? "estimated"
                                                                : "by BIC",
         term.sd ? fmt::format("sd {:.4g}", *term.sd) : ""});
  }
  return (summary.penalties.empty() ? "" : "\nPenalised terms\n" + grid(rows, 2)) + level_counts(summary);
}

std::string effects_csv(const Fitted& fitted, double quantile) {
  std::vector<std::string> variables;
  std::string text = "component,response,parameter,term,estimate,std_error,lower,upper";
  for (const PartialEffect& effect : fitted.effects) {
    for (const std::string& name : effect.variables) {
      if (std::ranges::count(variables, name) == 0) {
        text += ',' + csv_field(variables.emplace_back(name));
      }
    }
  }
  for (const PartialEffect& effect : fitted.effects) {
    const std::string start =
        fmt::format("\n{},{},{},{}", effect.component == 0 ? "shared" : std::to_string(effect.component),
                    csv_field(effect.response), csv_field(effect.parameter), csv_field(effect.term));
    for (std::size_t i = 0; i < effect.size(); ++i) {
      const double estimate = effect.estimate[i];
      const double error = effect.std_error[i];
      text +=
          start + cell(estimate) + cell(error) + cell(estimate - quantile * error) + cell(estimate + quantile * error);
      const std::vector<double> place = effect.point(i);
      for (const std::string& name : variables) {
        const std::size_t axis = std::ranges::find(effect.variables, name) - effect.variables.begin();
        text += axis == effect.variables.size() ? ","
                : place.empty()                 ? ',' + csv_field(effect.levels[i])
                                                : cell(place[axis]);
      }
    }
  }
  return text + '\n';
}

}  // namespace cumix
