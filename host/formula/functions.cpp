#include "host/formula/functions.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>
#include <utility>

#include "host/formula/evaluator.hpp"
#include "host/formula/learnt.hpp"
#include "host/table/suggest.hpp"
#include "host/table/text.hpp"

namespace cumix::formula {
namespace {

Value as_is(const Evaluator& evaluator, const Node& /*call*/, const Arguments& arguments) {
  return evaluator.evaluate(*arguments[0]);
}

Value as_number(const Evaluator& evaluator, const Node& /*call*/, const Arguments& arguments) {
  return {Value::Kind::number, evaluator.number(*arguments[0])};
}

template <Op op>
Value elementwise(const Evaluator& evaluator, const Node& /*call*/, const Arguments& arguments) {
  return {Value::Kind::number, unary(evaluator.number(*arguments[0]), {op})};
}

Value logarithm(const Evaluator& evaluator, const Node& call, const Arguments& arguments) {
  Expression value = unary(evaluator.number(*arguments[0]), {Op::log});
  if (call.text != "log" || arguments[1] != nullptr) {
    const double base = call.text == "log2" ? 2 : call.text == "log10" ? 10 : evaluator.constant(*arguments[1]);
    if (base <= 0 || base == 1) {
      evaluator.refuse(call, "the base of a logarithm must be above 0 and not 1");
    }
    value.push_back({Op::standardise, 0, 0, std::log(base)});
  }
  return {Value::Kind::number, std::move(value)};
}

/// With u = 1 + x as rounded, log(1 + x) = log(u) + (x - (u - 1)) / u to first order in the rounding error.
Value logarithm_of_successor(const Evaluator& evaluator, const Node& /*call*/, const Arguments& arguments) {
  const Expression x = evaluator.number(*arguments[0]);
  const Expression u = unary(x, {Op::standardise, 0, -1, 1});
  const Expression lost = binary(x, unary(u, {Op::standardise, 0, 1, 1}), Op::subtract);
  return {Value::Kind::number, binary(unary(u, {Op::log}), binary(lost, u, Op::divide), Op::add)};
}

struct Function {
  std::string_view name;
  std::array<std::string_view, 3> parameters;
  Value (*compile)(const Evaluator&, const Node&, const Arguments&);  ///< Null if it only has a meaning in one place.
};

constexpr Function functions[] = {
    {"I", {"x"}, as_is},
    {"offset", {"object"}, as_number},
    {"as.numeric", {"x"}, as_number},
    {"log", {"x", "base"}, logarithm},
    {"log2", {"x"}, logarithm},
    {"log10", {"x"}, logarithm},
    {"log1p", {"x"}, logarithm_of_successor},
    {"exp", {"x"}, elementwise<Op::exp>},
    {"sqrt", {"x"}, elementwise<Op::sqrt>},
    {"abs", {"x"}, elementwise<Op::abs>},
    {"sin", {"x"}, elementwise<Op::sin>},
    {"cos", {"x"}, elementwise<Op::cos>},
    {"factor", {"x"}, make_factor},
    {"as.factor", {"x"}, make_factor},
    {"scale", {"x", "center", "scale"}, make_scale},
    {"poly", {"x", "degree", "raw"}, make_poly},
    {"cbind", {}, nullptr},
    {"c", {}, nullptr},
};

constexpr std::string_view special_terms[] = {"shared", "s",     "te",          "ti",   "ri",
                                              "kernel", "lasso", "group_lasso", "ridge"};

bool is_special(const Node& call) { return call.network >= 0 || std::ranges::contains(special_terms, call.text); }

/// Named arguments go to their parameters, and the others fill those that are left, in order.
Arguments match_arguments(const Evaluator& evaluator, const Node& call, const Function& function) {
  const auto& parameters = function.parameters;
  Arguments arguments(std::ranges::find(parameters, "") - parameters.begin());
  std::string usage = call.text + "(";
  for (std::size_t slot = 0; slot < arguments.size(); ++slot) {
    usage.append(slot == 0 ? "" : ", ").append(parameters[slot]);
  }
  usage += ")";
  for (const bool named : {true, false}) {
    for (std::size_t i = 0; i < call.operands.size(); ++i) {
      if (call.labels[i].empty() == named) {
        continue;
      }
      const std::size_t slot = named ? std::ranges::find(parameters, call.labels[i]) - parameters.begin()
                                     : std::ranges::find(arguments, nullptr) - arguments.begin();
      if (slot >= arguments.size() || arguments[slot] != nullptr) {
        evaluator.refuse(call.operands[i], "this argument does not fit " + usage);
      }
      arguments[slot] = &call.operands[i];
    }
  }
  if (arguments[0] == nullptr) {
    evaluator.refuse(call, "the first argument of " + usage + " is missing");
  }
  return arguments;
}

}  // namespace

bool is_function_name(std::string_view name) {
  return std::ranges::contains(special_terms, name) || std::ranges::contains(functions, name, &Function::name);
}

void require_known_function(const Formula& formula, const Node& call, std::span<const std::string> networks) {
  if (is_function_name(call.text)) {
    return;
  }
  std::vector<std::string> known;
  std::string listing = "; the functions are";
  for (const Function& function : functions) {
    listing.append(known.empty() ? " " : ", ").append(function.name);
    known.emplace_back(function.name);
  }
  for (const std::string_view name : special_terms) {
    listing.append(", ").append(name);
    known.emplace_back(name);
  }
  known.append_range(networks);
  listing += "; a network needs its definition, as in --network '" + call.text + "=64,64'";
  const std::string nearest = did_you_mean(call.text, known);
  formula.refuse(call.position, "unknown function " + in_quotes(call.text) + (nearest.empty() ? listing : nearest));
}

Value call_function(const Evaluator& evaluator, const Node& call) {
  if (is_special(call)) {
    evaluator.refuse(call, call.text + "() must stand as a term of its own, not inside another function" +
                               (call.is_smooth() || call.calls("ri") ? " or an interaction; it takes by = for that"
                                : call.calls("kernel")               ? " or an interaction"
                                                                     : ""));
  }
  const Function& function = *std::ranges::find(functions, call.text, &Function::name);
  if (function.compile == nullptr) {
    evaluator.refuse(call, call.text == "c" ? "c() can only follow %in%; for several responses, use cbind()"
                                            : "cbind() can only be the whole response");
  }
  return function.compile(evaluator, call, match_arguments(evaluator, call, function));
}

}  // namespace cumix::formula
