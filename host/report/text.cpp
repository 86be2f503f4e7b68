#include "host/report/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include <map>
#include <ranges>
#include <set>
#include "host/report/grid.hpp"
#include "host/report/penalties.hpp"

namespace cumix {
namespace {

using Rows = std::vector<std::vector<std::string>>;

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string number(std::optional<double> value, fmt::format_string<double&> format) {
  return value && !std::isnan(*value) ? fmt::format(format, *value) : "-";
}

std::string p_value(std::optional<double> value) {
  return value && *value < 1e-15 ? "<1e-15" : number(value, "{:.2g}");
}

std::string heading(const Fitted& fitted) {
  const Description& description = fitted.description;
  const Summary& summary = fitted.summary;
  Rows rows;
  const auto add = [&](const char* name, const std::vector<std::string>& values) {
    for (const std::string& value : values) {
      if (!value.empty()) {
        rows.push_back({name, value});
      }
    }
  };
  for (const Response& response : description.responses) {
    add("formula", {response.formula});
    add("family", {fmt::format("{}", fmt::join(response.families, ", "))});
    add("param", response.params);
    add("link", response.links);
    add("covariance", {response.covariance});
  }
  add("inflate", {fmt::format("{}", fmt::join(description.inflate, ", "))});
  add("gate", {fitted.structure.components > 1 ? description.gate : ""});
  add("gate", description.logits);
  add("gate function", {description.gate_function});
  add("network", description.networks);
  add("covariate density", {description.covariate_density});
  add("prior", {description.prior});
  add("group", {summary.groups ? fmt::format("{} ({})", description.group, counted(*summary.groups, "group"))
                               : description.group});
  add("entropy", {description.entropy > 0 ? fmt::format("{}", description.entropy) : ""});
  add("ensemble", {summary.ensemble > 1 ? fmt::format("{} fits of {}", summary.ensemble,
                                                      counted(summary.k / summary.ensemble, "component"))
                                        : ""});
  add("known", {description.known});
  add("weights",
      {description.weights.empty() ? ""
                                   : fmt::format("{} (total {:.10g})", description.weights, summary.total_weight)});
  const std::size_t masses = fitted.structure.inflate.size();
  const std::string dropped =
      summary.dropped_rows > 0 ? fmt::format(" ({} more dropped for a missing value)", summary.dropped_rows) : "";
  return fmt::format("Mixture of {}{}, {}{}\n{}", counted(summary.k, "component"),
                     masses == 0 ? "" : fmt::format(" and {} point mass{}", masses, masses == 1 ? "" : "es"),
                     summary.n > 0 ? "fitted to " + counted(summary.n, "row") : "with given coefficients", dropped,
                     grid(rows, 2));
}

std::string selection_table(const Summary& summary) {
  bool marked = false;
  const bool held_out = summary.criterion == "held_out";
  const bool cv = summary.criterion == "cv" || held_out;
  Rows rows{{"k", "iterations", "converged", "df", "log-likelihood", "AIC", "BIC", "ICL", cv ? "held out" : ""}};
  for (const SelectionRow& row : summary.selection) {
    rows.push_back({std::to_string(row.k), std::to_string(row.iterations),
                    std::isnan(row.loglik) ? "no fit"
                    : row.converged        ? "yes"
                                           : "no",
                    number(row.df, "{:g}"), number(row.loglik, "{:.3f}"), number(row.aic, "{:.3f}"),
                    number(row.bic, "{:.3f}"), number(row.icl, "{:.3f}"), cv ? number(row.cv_loglik, "{:.7g}") : "",
                    row.loglik == summary.loglik && !std::exchange(marked, true) ? "<- best" : ""});
  }
  for (std::vector<std::string>& row : rows | std::views::take(held_out ? rows.size() : 0)) {
    row = {row[0], row[1], row[2], row[4], row[8], row.size() > 9 ? row[9] : ""};
  }
  return fmt::format("\nComponents chosen by {}\n{}",
                     held_out ? "held-out log-likelihood"
                     : cv     ? "cross-validated log-likelihood"
                              : printable(summary.criterion),
                     grid(rows, 0));
}

/// By component from 1, response and parameter.
using Links = std::map<std::tuple<int, std::string, std::string>, Link>;

std::string linked_name(const Structure& structure, const Links& links, const Coefficient& coefficient) {
  const std::string components = fmt::format("{}", fmt::join(coefficient.components, ","));
  const auto link = links.find(
      {coefficient.components.empty() ? 0 : coefficient.components[0], coefficient.response, coefficient.parameter});
  if (link == links.end()) {
    return "logit[" + components + "]";
  }
  const bool some = coefficient.component == 0 && coefficient.components.size() < structure.k();
  return fmt::format("{}{}{}{}",
                     structure.families.size() > 1 && coefficient.response != "*" ? coefficient.response + ": " : "",
                     link->second == Link::identity ? "" : std::string(link_name(link->second)) + " ",
                     coefficient.parameter, some ? "[" + components + "]" : "");
}

/// The coefficients that are listed: the shared ones, each component's, and then the gate's. Those of a constant
/// covariance give way to its Ellipsoid.
std::vector<std::vector<const Coefficient*>> sections_of(const Fitted& fitted, Links& links) {
  const Structure& structure = fitted.structure;
  std::set<std::string> in_ellipsoids;
  for (const Ellipsoid& ellipsoid : fitted.summary.ellipsoids) {
    in_ellipsoids.insert_range(ellipsoid.responses);
  }
  std::set<std::pair<std::string, std::string>> replaced;
  for (const Role& role : structure.roles | std::views::take(structure.roles.size() - structure.components)) {
    const Parameter parameter = structure.parameter(role);
    if ((role.parameter == 1 || role.extra == Role::Extra::rho) &&
        in_ellipsoids.contains(structure.design.responses[role.response].name)) {
      replaced.emplace(structure.response_name(role), parameter.name);
    } else {
      links[{role.component + 1, structure.response_name(role), parameter.name}] = parameter.link;
    }
  }
  std::vector<std::vector<const Coefficient*>> sections(structure.components + 2);
  for (const Coefficient& c : fitted.summary.coefficients) {
    if (c.block.empty() && !(c.penalty.ends_with("lasso") && c.estimate == 0) &&
        !replaced.contains({c.response, c.parameter})) {
      const bool of_gate = c.response == "gate" && c.parameter == "logit";
      sections[of_gate ? structure.components + 1 : std::min(c.component, structure.components)].push_back(&c);
    }
  }
  return sections;
}

/// Correlations are shown as long as they fit on a line.
std::string ellipsoid_table(const Ellipsoid& ellipsoid) {
  const std::size_t dimension = ellipsoid.responses.size();
  const bool correlations = dimension > 1 && dimension <= 12 && !ellipsoid.correlation.empty();
  Rows rows{{"", "sigma"}};
  for (std::size_t j = 0; j < dimension; ++j) {
    rows.push_back({ellipsoid.responses[j], number(ellipsoid.sd[j], "{:#.6g}")});
    if (correlations && j + 1 < dimension) {
      rows[0].push_back("rho " + ellipsoid.responses[j]);
    }
    for (std::size_t i = 0; correlations && i + 1 < dimension; ++i) {
      rows.back().push_back(i < j ? number(ellipsoid.correlation[j * dimension + i], "{:.4f}") : "");
    }
  }
  return grid(rows, 1);
}

std::string coefficient_table(const Fitted& fitted, const Links& links, std::span<const Coefficient* const> section) {
  const double tail = 50 * (1 - fitted.summary.level);
  Rows rows{{"", "", "estimate", "std. error", "z", "p", fmt::format("{:g}%", tail), fmt::format("{:g}%", 100 - tail)}};
  std::string previous;
  for (const Coefficient* const own : section) {
    const Coefficient& c = *own;
    const std::string name = linked_name(fitted.structure, links, c);
    rows.push_back({name == previous ? "" : name, c.term, number(c.estimate, "{:#.6g}"), number(c.std_error, "{:#.4g}"),
                    number(c.z, "{:.2f}"), p_value(c.p_value), number(c.lower, "{:#.4g}"), number(c.upper, "{:#.4g}")});
    previous = name;
  }
  for (std::vector<std::string>& row : rows) {
    row.resize(fitted.summary.n > 0 && !fitted.structure.neural() ? row.size() : 3);
  }
  return rows.size() > 1 ? grid(rows, 2) : "";
}

std::string component_heading(const Fitted& fitted, int k) {
  const Summary& summary = fitted.summary;
  const Structure& structure = fitted.structure;
  std::vector<std::string> families;
  if (k >= summary.k) {
    families.push_back(fmt::format("point mass at {}", structure.inflate[k - summary.k]));
  }
  for (int response = 0; response < structure.families.size() && k < summary.k; ++response) {
    const Family* family = structure.families[response][k];
    if (family->traits.fixed) {
      const auto [lower, upper] = structure.bounds(k, response);
      families.push_back(fmt::format("{} from {} to {}", family->traits.name, lower, upper));
    } else if (std::ranges::count(structure.families[response], family) < summary.k) {
      families.emplace_back(family->traits.name);
    }
  }
  return fmt::format(
      "\nComponent {}{}{}\n", k + 1, families.empty() ? "" : fmt::format(" ({})", fmt::join(families, ", ")),
      summary.n == 0 ? ""
                     : fmt::format(": weight {:.4f}, size {:.10g}, separation {:.3f}", summary.mixing_weights[k],
                                   summary.cluster_sizes[k], summary.separation[k]));
}

std::string networks_text(const Summary& summary) {
  const auto some_of = [](const std::vector<std::string>& names) {
    constexpr std::size_t shown = 16;
    return fmt::format("{}{}", fmt::join(names | std::views::take(shown), ", "),
                       names.size() > shown ? fmt::format(" and {} more", names.size() - shown) : "");
  };
  std::string text;
  for (const NetworkFit& network : summary.networks) {
    text +=
        '\n' +
        printable(fmt::format("Network {}: {} {} units{}, {} weights, dropout {:g}, decay {:g}", network.name,
                              fmt::join(network.widths, "-"), network.activation, network.bias ? "" : " without biases",
                              network.weights, network.dropout, network.decay)) +
        '\n';
    text += grid({{"inputs", some_of(network.inputs)}, {"outputs", some_of(network.outputs)}}, 2);
  }
  return text;
}

std::string trace_table(const Summary& summary) {
  Rows rows{{"iteration", "rows", "log-likelihood"}};
  for (const TraceEntry& entry : summary.trace) {
    rows.push_back({std::to_string(rows.size() - 1), std::to_string(entry.rows), number(entry.loglik, "{:.6f}")});
  }
  return "\nTrace of the start that won\n" + grid(rows, 0);
}

std::string training_line(const TrainingReport& training) {
  if (training.best_epoch >= training.history.size()) {
    return "";
  }
  const Epoch& best = training.history[training.best_epoch];
  const std::string held_out =
      best.held_out_loss ? fmt::format(", and {:.4f} on {} held out", *best.held_out_loss, training.held_out_rows) : "";
  const std::string undone =
      training.undone_steps > 0
          ? fmt::format(" Steps undone for a loss that was not finite: {}.", training.undone_steps)
          : "";
  return fmt::format("Kept epoch {}: loss {:.4f} on {} rows in batches of {}{}.{}\n", training.best_epoch, best.loss,
                     training.rows, training.batch_size, held_out, undone);
}

std::string closing_lines(const Summary& summary) {
  const SearchReport& search = summary.search;
  std::string text =
      fmt::format("\n{}log-likelihood {:.3f}", summary.conditional_loglik ? "joint " : "", summary.loglik);
  text += summary.networks.empty() ? fmt::format(" (df {:g})   AIC {:.3f}   BIC {:.3f}   ICL {:.3f}\n", summary.df,
                                                 summary.aic, summary.bic, summary.icl)
                                   : "\n";
  if (summary.conditional_loglik) {
    text += fmt::format(
        "conditional log-likelihood {:.3f}; only this compares with a model that has no covariate density\n",
        *summary.conditional_loglik);
  }
  if (const std::optional<ComponentTest>& test = summary.component_test) {
    text += fmt::format("Test against {} components: likelihood ratio {:.3f}, p = {:.3g} ({}).\n", summary.k + 1,
                        test->statistic, test->p_value, counted(test->replicates, "parametric bootstrap replicate"));
  }
  if (summary.errors == "bootstrap") {
    text += fmt::format("Errors and percentile intervals are from {}.\n",
                        counted(summary.bootstrap_replicates, "bootstrap replicate"));
  } else if (summary.errors == "sandwich") {
    text += fmt::format("Errors are the sandwich's{}.\n", summary.groups ? ", clustered by group" : "");
  }
  text += summary.ensemble > 1 ? "Member 1: " : "";
  text +=
      fmt::format("{} after {}: {}.\n", summary.converged ? "Converged" : "NOT CONVERGED",
                  counted(search.iterations, search.training ? "epoch" : "iteration"), printable(search.stop_reason));
  if (search.training) {
    text += training_line(*search.training);
  } else if (search.starts > 1 || search.moves > 0) {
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
  text += summary.trace.empty() ? "" : trace_table(summary);
  text += summary.selection.empty() ? "" : selection_table(summary);
  Links links;
  const std::vector<std::vector<const Coefficient*>> sections = sections_of(fitted, links);
  for (int k = 0; k < fitted.structure.components; ++k) {
    text += component_heading(fitted, k) + coefficient_table(fitted, links, sections[k + 1]);
    for (const Ellipsoid& ellipsoid : summary.ellipsoids) {
      text += ellipsoid.component == k + 1 ? ellipsoid_table(ellipsoid) : "";
    }
  }
  if (const std::string table = coefficient_table(fitted, links, sections.front()); !table.empty()) {
    text += "\nShared between components\n" + table;
  }
  if (const std::string table = coefficient_table(fitted, links, sections.back()); !table.empty()) {
    text +=
        fmt::format("\nGate: log odds against {}{}\n{}",
                    summary.ensemble > 1 ? "the first component of the same member" : "component 1",
                    fitted.structure.symmetric_gate() ? ", but each component has its own penalised terms" : "", table);
  }
  text += networks_text(summary);
  text += penalties_text(fitted);
  text += summary.n > 0 ? closing_lines(summary) : "";
  for (const std::string& warning : summary.warnings) {
    text += fmt::format("Warning: {}.\n", printable(warning));
  }
  return text;
}

std::string wald_text(const WaldTest& test) {
  return fmt::format("Wald chi-squared {:.6g} on {} of freedom, p = {:.4g}\n", test.statistic,
                     counted(test.df, "degree"), test.p_value);
}

}  // namespace cumix
