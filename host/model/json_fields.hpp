#pragma once

#include <array>
#include <string_view>

#include "host/model/fitted.hpp"

// The names under which a model's parts stand in JSON. Each `fields` serves for writing and for reading.

namespace cumix {

/// In the order of Op.
inline constexpr std::array<std::string_view, static_cast<std::size_t>(Op::recurrence) + 1> op_names{
    "variable", "constant",   "negate",   "log",         "exp",    "sqrt",     "abs",       "sin",    "cos",
    "floor",    "present",    "is_level", "standardise", "add",    "subtract", "multiply",  "divide", "power",
    "less",     "less_equal", "equal",    "both",        "either", "last",     "recurrence"};
static_assert(op_names.back() == "recurrence");

void fields(Variable& x, auto&& field) {
  field("name", x.name);
  field("text", x.text);
  field("levels", x.levels);
}

void fields(NumericFactor& x, auto&& field) {
  field("name", x.name);
  field("value", x.value);
  field("levels", x.levels);
}

void fields(DesignColumn& x, auto&& field) {
  field("name", x.name);
  field("value", x.value);
}

void fields(Terms& x, auto&& field) {
  field("intercept", x.intercept);
  field("columns", x.columns);
  field("offset", x.offset);
  field("aliased", x.aliased);
}

void fields(ResponseColumns& x, auto&& field) {
  field("name", x.name);
  field("values", x.values);
  field("text", x.text);
  field("levels", x.levels);
}

void fields(Design& x, auto&& field) {
  field("variables", x.variables);
  field("numeric_factors", x.numeric_factors);
  field("columns", x.columns);
  field("responses", x.responses);
  field("terms", x.terms);
  field("weight", x.weight);
}

void fields(Response& x, auto&& field) {
  field("formula", x.formula);
  field("families", x.families);
  field("params", x.params);
}

void fields(Description& x, auto&& field) {
  field("responses", x.responses);
  field("k", x.k);
  field("gate", x.gate);
  field("weights", x.weights);
}

void fields(Coefficient& x, auto&& field) {
  field("component", x.component);
  field("response", x.response);
  field("parameter", x.parameter);
  field("term", x.term);
  field("estimate", x.estimate);
  field("std_error", x.std_error);
}

void fields(SearchReport& x, auto&& field) {
  field("solver", x.solver);
  field("stop_reason", x.stop_reason);
  field("iterations", x.iterations);
  field("starts", x.starts);
  field("starts_finished", x.starts_finished);
  field("starts_at_best", x.starts_at_best);
  field("starts_collapsed", x.starts_collapsed);
  field("moves", x.moves);
}

void fields(Summary& x, auto&& field) {
  field("n", x.n);
  field("dropped_rows", x.dropped_rows);
  field("total_weight", x.total_weight);
  field("k", x.k);
  field("df", x.df);
  field("loglik", x.loglik);
  field("aic", x.aic);
  field("bic", x.bic);
  field("icl", x.icl);
  field("converged", x.converged);
  field("device", x.device);
  field("precision", x.precision);
  field("mixing_weights", x.mixing_weights);
  field("cluster_sizes", x.cluster_sizes);
  field("warnings", x.warnings);
  field("search", x.search);
  field("coefficients", x.coefficients);
}

/// A predictor as the file holds it.
struct StoredPredictor {
  std::optional<int> terms;  ///< None for the gate's baseline.
  Vector coefficients;
};

void fields(StoredPredictor& x, auto&& field) {
  field("terms", x.terms);
  field("coefficients", x.coefficients);
}

/// A Fitted as the file holds it.
struct StoredModel {
  std::string format;
  int version = 0;
  Description description;
  Summary summary;
  Design design;
  std::vector<std::vector<std::string>> families;
  std::vector<StoredPredictor> predictors;
};

void fields(StoredModel& x, auto&& field) {
  field("format", x.format);
  field("version", x.version);
  field("description", x.description);
  field("summary", x.summary);
  field("design", x.design);
  field("families", x.families);
  field("predictors", x.predictors);
}

}  // namespace cumix
