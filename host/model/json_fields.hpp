#pragma once

#include <array>
#include <string_view>

#include "host/model/fitted.hpp"

// The names under which a model's parts stand in JSON. Each `fields` serves for writing and for reading.

namespace cumix {

/// In the order of Op.
inline constexpr std::array<std::string_view, static_cast<std::size_t>(Op::recurrence) + 1> op_names{
    "variable",    "constant", "negate",   "log",      "exp",      "sqrt",      "abs",
    "sin",         "cos",      "floor",    "present",  "is_level", "spline",    "cyclic_spline",
    "standardise", "add",      "subtract", "multiply", "divide",   "power",     "less",
    "less_equal",  "equal",    "both",     "either",   "last",     "recurrence"};
static_assert(op_names.back() == "recurrence");

/// A number from 1, or a word for one special value.
struct ComponentNumber {
  int* number;
  int special = 0;
  const char* word = "shared";
};

void fields(Variable& x, auto&& field) {
  field("name", x.name);
  field("text", x.text);
  field("levels", x.levels);
  field("numbers", x.numbers);
  field("open", x.open);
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

void fields(IndexedFactor& x, auto&& field) {
  field("name", x.name);
  field("level_column", x.level_column);
  field("by_column", x.by_column);
  field("labels", x.labels);
  field("binned", x.binned);
}

void fields(NetworkShape& x, auto&& field) {
  field("name", x.name);
  field("widths", x.widths);
  field("activation", x.activation);
  field("bias", x.bias);
  field("dropout", x.dropout);
  field("decay", x.decay);
}

void fields(NeuralTerm& x, auto&& field) {
  field("network", x.network);
  field("inputs", x.inputs);
}

void fields(Terms& x, auto&& field) {
  field("intercept", x.intercept);
  field("columns", x.columns);
  field("offset", x.offset);
  field("aliased", x.aliased);
  field("indexed", x.indexed);
  field("networks", x.networks);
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
  field("networks", x.networks);
}

void fields(Response& x, auto&& field) {
  field("formula", x.formula);
  field("families", x.families);
  field("params", x.params);
  field("links", x.links);
  field("covariance", x.covariance);
}

void fields(Description& x, auto&& field) {
  field("responses", x.responses);
  ComponentNumber k{&x.k, automatic_k, "auto"};
  field("k", k);
  field("gate", x.gate);
  field("weights", x.weights);
  field("group", x.group);
  field("known", x.known);
  field("logits", x.logits);
  field("k_max", x.k_max);
  field("entropy", x.entropy);
  field("inflate", x.inflate);
  field("prior", x.prior);
  field("gate_function", x.gate_function);
  field("covariate_density", x.covariate_density);
  field("networks", x.networks);
}

void fields(SelectionRow& x, auto&& field) {
  field("k", x.k);
  field("iterations", x.iterations);
  field("converged", x.converged);
  field("df", x.df);
  field("loglik", x.loglik);
  field("aic", x.aic);
  field("bic", x.bic);
  field("icl", x.icl);
  field("cv_loglik", x.cv_loglik);
}

void fields(ComponentTest& x, auto&& field) {
  field("statistic", x.statistic);
  field("p_value", x.p_value);
  field("replicates", x.replicates);
}

void fields(WaldTest& x, auto&& field) {
  field("statistic", x.statistic);
  field("df", x.df);
  field("p_value", x.p_value);
}

void fields(TraceEntry& x, auto&& field) {
  field("rows", x.rows);
  field("loglik", x.loglik);
}

/// What says which term of which predictor something is about.
void term_fields(auto& x, auto&& field) {
  ComponentNumber component{&x.component};
  field("component", component);
  field("response", x.response);
  field("parameter", x.parameter);
  field("term", x.term);
}

void fields(PenalisedFit& x, auto&& field) {
  term_fields(x, field);
  field("penalty", x.penalty);
  field("edf", x.edf);
  field("lambda", x.lambda);
  field("automatic", x.automatic);
  field("sd", x.sd);
  field("bandwidth", x.bandwidth);
  field("neighbours", x.neighbours);
  field("coefficients", x.coefficients);
  field("components", x.components);
}

void fields(PartialEffect& x, auto&& field) {
  term_fields(x, field);
  field("variables", x.variables);
  field("grid", x.grid);
  field("levels", x.levels);
  field("estimate", x.estimate);
  field("std_error", x.std_error);
}

void fields(Ellipsoid& x, auto&& field) {
  field("component", x.component);
  field("responses", x.responses);
  field("mean", x.mean);
  field("sd", x.sd);
  field("correlation", x.correlation);
}

void fields(NetworkFit& x, auto&& field) {
  field("name", x.name);
  field("inputs", x.inputs);
  field("widths", x.widths);
  field("activation", x.activation);
  field("bias", x.bias);
  field("dropout", x.dropout);
  field("decay", x.decay);
  field("weights", x.weights);
  field("outputs", x.outputs);
}

void fields(PathRow& x, auto&& field) {
  field("penalty", x.penalty);
  field("level", x.level);
  field("df", x.df);
  field("loglik", x.loglik);
  field("bic", x.bic);
}

void fields(Coefficient& x, auto&& field) {
  term_fields(x, field);
  field("estimate", x.estimate);
  field("std_error", x.std_error);
  field("z", x.z);
  field("p_value", x.p_value);
  field("lower", x.lower);
  field("upper", x.upper);
  field("label", x.label);
  field("penalty", x.penalty);
  field("block", x.block);
  field("components", x.components);
}

void fields(Epoch& x, auto&& field) {
  field("loss", x.loss);
  field("held_out_loss", x.held_out_loss);
  field("learning_rate", x.learning_rate);
}

void fields(TrainingReport& x, auto&& field) {
  field("rows", x.rows);
  field("held_out_rows", x.held_out_rows);
  field("batch_size", x.batch_size);
  field("schedule", x.schedule);
  field("best_epoch", x.best_epoch);
  field("undone_steps", x.undone_steps);
  field("shortfall", x.shortfall);
  field("history", x.history);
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
  field("training", x.training);
}

void fields(Summary& x, auto&& field) {
  field("n", x.n);
  field("dropped_rows", x.dropped_rows);
  field("total_weight", x.total_weight);
  field("groups", x.groups);
  field("k", x.k);
  field("df", x.df);
  field("loglik", x.loglik);
  field("conditional_loglik", x.conditional_loglik);
  field("aic", x.aic);
  field("bic", x.bic);
  field("icl", x.icl);
  field("converged", x.converged);
  field("device", x.device);
  field("precision", x.precision);
  field("mixing_weights", x.mixing_weights);
  field("cluster_sizes", x.cluster_sizes);
  field("separation", x.separation);
  field("warnings", x.warnings);
  field("search", x.search);
  field("criterion", x.criterion);
  field("selection", x.selection);
  field("component_test", x.component_test);
  field("trace", x.trace);
  field("penalties", x.penalties);
  field("path", x.path);
  field("ellipsoids", x.ellipsoids);
  field("networks", x.networks);
  field("ensemble", x.ensemble);
  field("errors", x.errors);
  field("level", x.level);
  field("bootstrap_replicates", x.bootstrap_replicates);
  field("coefficients", x.coefficients);
}

/// A predictor as the file holds it.
struct StoredPredictor {
  std::optional<int> terms;  ///< None for the gate's baseline.
  Vector coefficients;
  std::optional<std::string> link;  ///< If it is not the family's own.
};

void fields(StoredPredictor& x, auto&& field) {
  field("terms", x.terms);
  field("link", x.link);
  field("coefficients", x.coefficients);
}

/// A VectorResponse as the file holds it.
struct StoredVector {
  std::string family;
  std::string covariance;
  int first = 0;
  int dimension = 0;
  std::string name;
  std::vector<std::string> levels;
};

void fields(StoredVector& x, auto&& field) {
  field("family", x.family);
  field("covariance", x.covariance);
  field("first", x.first);
  field("dimension", x.dimension);
  field("name", x.name);
  field("levels", x.levels);
}

/// A Fitted as the file holds it.
struct StoredModel {
  std::string format;
  int version = 0;
  Description description;
  Summary summary;
  Design design;
  std::vector<std::vector<std::string>> families;
  std::vector<StoredVector> vectors;
  int covariates = 0;
  std::vector<StoredPredictor> predictors;
  Vector weights;  ///< Those of the networks.
  Vector covariance;
  std::vector<int> covered;
  std::vector<PartialEffect> effects;
};

void fields(StoredModel& x, auto&& field) {
  field("format", x.format);
  field("version", x.version);
  field("description", x.description);
  field("summary", x.summary);
  field("design", x.design);
  field("families", x.families);
  field("vectors", x.vectors);
  field("covariates", x.covariates);
  field("predictors", x.predictors);
  field("weights", x.weights);
  field("covariance", x.covariance);
  field("covered", x.covered);
  field("effects", x.effects);
}

}  // namespace cumix
