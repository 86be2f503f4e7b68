#include "host/report/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "host/report/grid.hpp"

namespace cumix {
namespace {

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string heading(const Fitted& fitted) {
  const Description& description = fitted.description;
  const Summary& summary = fitted.summary;
  std::vector<std::vector<std::string>> rows;
  for (const Response& response : description.responses) {
    rows.push_back({"formula", response.formula});
    rows.push_back({"family", fmt::format("{}", fmt::join(response.families, ", "))});
    for (const std::string& param : response.params) {
      rows.push_back({"param", param});
    }
  }
  if (summary.k > 1) {
    rows.push_back({"gate", description.gate});
  }
  if (!description.weights.empty()) {
    rows.push_back({"weights", fmt::format("{} (total {:.10g})", description.weights, summary.total_weight)});
  }
  const std::string dropped =
      summary.dropped_rows > 0 ? fmt::format(" ({} more dropped for a missing value)", summary.dropped_rows) : "";
  return fmt::format("Mixture of {}, fitted to {}{}\n{}", counted(summary.k, "component"), counted(summary.n, "row"),
                     dropped, grid(rows, 2));
}

std::string linked_name(const Structure& structure, const Coefficient& coefficient) {
  for (const Role& role : structure.roles) {
    const Parameter parameter = structure.parameter(role);
    if (role.response != Role::gate && role.component + 1 == coefficient.component &&
        parameter.name == coefficient.parameter && structure.response_name(role) == coefficient.response) {
      const std::string prefix = structure.families.size() > 1 ? coefficient.response + ": " : "";
      return prefix +
             (parameter.link == Link::identity ? ""
              : parameter.link == Link::log    ? "log "
                                               : "logit ") +
             parameter.name;
    }
  }
  return fmt::format("component {}", coefficient.component);
}

/// The coefficients of one component, or with 0 those of the gate.
std::string coefficient_table(const Fitted& fitted, int component) {
  std::vector<std::vector<std::string>> rows{{"", "", "estimate", "std. error"}};
  std::string previous;
  for (const Coefficient& coefficient : fitted.summary.coefficients) {
    if (coefficient.parameter == "logit" ? component == 0 : coefficient.component == component) {
      const std::string name = linked_name(fitted.structure, coefficient);
      rows.push_back({name == previous ? "" : name, coefficient.term, fmt::format("{:#.6g}", coefficient.estimate),
                      coefficient.std_error ? fmt::format("{:#.4g}", *coefficient.std_error) : "-"});
      previous = name;
    }
  }
  return grid(rows, 2);
}

std::string search_text(const Summary& summary) {
  const SearchReport& search = summary.search;
  std::string text = fmt::format("{} after {}: {}.\n", summary.converged ? "Converged" : "NOT CONVERGED",
                                 counted(search.iterations, "iteration"), printable(search.stop_reason));
  if (search.starts > 1 || search.moves > 0) {
    text += fmt::format("{} of {} reached the best value{} ({} were run to the end, {} collapsed; {} tried).\n",
                        search.starts_at_best, counted(search.starts, "start"),
                        search.starts_at_best == 0 ? ", but a split-and-merge move did" : "", search.starts_finished,
                        search.starts_collapsed, counted(search.moves, "move"));
  }
  return text +
         printable(
             fmt::format("Solver {}, on {}, in {} precision.", search.solver, summary.device, summary.precision)) +
         '\n';
}

}  // namespace

std::string summary_text(const Fitted& fitted) {
  const Summary& summary = fitted.summary;
  std::string text = heading(fitted);
  for (int k = 0; k < summary.k; ++k) {
    const bool mixed =
        std::ranges::any_of(fitted.description.responses, [](const Response& r) { return r.families.size() > 1; });
    text += fmt::format("\nComponent {}{}: weight {:.4f}, size {:.10g}\n{}", k + 1,
                        mixed ? fmt::format(" ({})", fitted.structure.families[0][k]->traits.name) : "",
                        summary.mixing_weights[k], summary.cluster_sizes[k], coefficient_table(fitted, k + 1));
  }
  if (summary.k > 1) {
    text += "\nGate: log odds against component 1\n" + coefficient_table(fitted, 0);
  }
  text += fmt::format("\nlog-likelihood {:.3f} (df {:g})   AIC {:.3f}   BIC {:.3f}   ICL {:.3f}\n{}", summary.loglik,
                      summary.df, summary.aic, summary.bic, summary.icl, search_text(summary));
  for (const std::string& warning : summary.warnings) {
    text += fmt::format("Warning: {}.\n", printable(warning));
  }
  return text;
}

}  // namespace cumix
