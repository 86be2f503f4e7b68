#include "host/formula/networks.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>

#include "cumix/error.hpp"
#include "host/formula/functions.hpp"
#include "host/formula/lexer.hpp"
#include "host/formula/limits.hpp"
#include "host/formula/special.hpp"
#include "host/formula/table_view.hpp"
#include "host/table/suggest.hpp"
#include "host/table/text.hpp"

namespace cumix {
namespace {

/// Returns what is wrong with it, or nothing.
std::string read_option(std::string_view name, std::string_view value, NetworkShape& shape) {
  if (name == "activation") {
    const auto* const found = std::ranges::find(activation_names, value);
    shape.activation = static_cast<Activation>(found - activation_names.begin());
    return found != activation_names.end() ? "" : "activation takes relu, tanh, gelu or softplus";
  }
  if (name == "bias") {
    shape.bias = value == "true";
    return shape.bias || value == "false" ? "" : "bias takes true or false";
  }
  if (name == "dropout" || name == "decay") {
    (name == "dropout" ? shape.dropout : shape.decay) = parse_number(value).value_or(NAN);
    return "";
  }
  const std::vector<std::string> known{"activation", "bias", "dropout", "decay"};
  return "there is no option " + in_quotes(name) + " (there are activation, bias, dropout and decay)" +
         did_you_mean(name, known);
}

NetworkShape parse_network(const std::string& text) {
  const auto refuse_for = [&](const std::string& cause) {
    if (!cause.empty()) {
      throw InputError("--network " + in_quotes(text, 200) + ": " + cause);
    }
  };
  const std::string form = "expected a name and hidden widths, as in 'body=64,64,32'";
  const std::string_view whole(text);
  const std::size_t equals = whole.find('=');
  refuse_for(equals == std::string_view::npos ? form : "");
  NetworkShape shape{std::string(trimmed(whole.substr(0, equals)))};
  refuse_for(formula::is_plain_name(shape.name) && shape.name != "." ? "" : form);
  refuse_for(formula::is_function_name(shape.name) ? shape.name + "() is a function; choose another name" : "");
  std::set<std::string_view> seen;
  for (const auto part : whole.substr(equals + 1) | std::views::split(',')) {
    const std::string_view entry(part);
    if (const std::size_t sign = entry.find('='); sign != std::string_view::npos) {
      const std::string_view name = trimmed(entry.substr(0, sign));
      refuse_for(seen.insert(name).second ? read_option(name, trimmed(entry.substr(sign + 1)), shape)
                                          : std::string(name) + " is given twice");
    } else {
      const double width = parse_number(trimmed(entry)).value_or(NAN);
      refuse_for(width == std::floor(width) ? "" : form + ", and then options, as in ',activation=tanh'");
      shape.widths.push_back(static_cast<int>(std::clamp(width, 0.0, 1e9)));
    }
  }
  refuse_for(fault_of(shape));
  return shape;
}

}  // namespace

std::string fault_of(const NetworkShape& shape) {
  if (shape.widths.empty() || shape.widths.size() > formula::max_layers) {
    return "a network has from 1 to " + std::to_string(formula::max_layers) + " hidden layers";
  }
  if (std::ranges::min(shape.widths) < 1 || std::ranges::max(shape.widths) > formula::max_units) {
    return "a hidden layer has from 1 to " + std::to_string(formula::max_units) + " units";
  }
  const double dropout = shape.dropout.value_or(0);
  const double decay = shape.decay.value_or(0);
  return !(dropout >= 0 && dropout < 1)      ? "dropout must be at least 0 and under 1, as in 0.1"
         : !(decay >= 0 && decay < HUGE_VAL) ? "decay must be a number from 0 up"
                                             : "";
}

std::vector<NetworkShape> parse_networks(std::span<const std::string> definitions) {
  std::vector<NetworkShape> shapes;
  for (const std::string& text : definitions) {
    NetworkShape shape = parse_network(text);
    if (std::ranges::contains(shapes, shape.name, &NetworkShape::name)) {
      throw InputError("--network defines " + shape.name + " twice");
    }
    shapes.push_back(std::move(shape));
  }
  return shapes;
}

// The indicator of a level is only centred, or that of a rare one would dwarf the other inputs.
std::vector<int> formula::network_inputs(const Evaluator& evaluator, const Node& call,
                                         std::vector<DesignColumn> columns, const ColumnIndexer& index_of) {
  Context& context = evaluator.context();
  const auto names_of = [](auto&& all) {
    return all | std::views::transform(&DesignColumn::name) | std::ranges::to<std::set>();
  };
  if (columns.empty()) {
    evaluator.refuse(call, call.text + "() needs inputs, as in " + call.text + "(x, z)");
  }
  std::vector<int>& inputs = context.inputs[call.network];
  if (!inputs.empty()) {
    const auto column_at = [&](int index) -> const DesignColumn& { return context.design.columns[index]; };
    if (names_of(inputs | std::views::transform(column_at)) != names_of(columns)) {
      evaluator.refuse(call, call.text +
                                 "() has other inputs elsewhere, but its terms share their hidden layers; give " +
                                 "each the same inputs, or define a second network");
    }
    return inputs;
  }
  require_finite(context.scanner, context.table, context.design.variables, columns);
  const auto values = columns | std::views::transform(&DesignColumn::value) | std::ranges::to<std::vector>();
  const std::vector<double> means = weighted_means(evaluator, values);
  const std::vector<double> deviations = weighted_deviations(evaluator, values);
  for (std::size_t j = 0; j < columns.size(); ++j) {
    const double scale = values[j].back().op == Op::is_level ? 1 : deviations[j];
    inputs.push_back(index_of({columns[j].name, unary(values[j], {Op::standardise, 0, means[j], scale})}));
  }
  return inputs;
}

}  // namespace cumix
