#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "host/formula/design.hpp"
#include "host/formula/syntax.hpp"
#include "host/table/table.hpp"
#include "kernels/rows/scan.hpp"

namespace cumix::formula {

/// What a part of a formula is on the data.
struct Value {
  enum class Kind : std::uint8_t { number, logical, factor, matrix };

  Kind kind = Kind::number;
  Expression value;                 ///< Of all but a matrix.
  std::vector<double> levels;       ///< Of a factor: what `value` can be.
  std::vector<std::string> labels;  ///< Of a factor's levels, or a matrix's columns.
  std::vector<Expression> columns;  ///< Of a matrix.
};

/// An IndexedFactor whose columns have no place in the design yet.
struct IndexedBlock {
  IndexedFactor factor;
  DesignColumn level;
  std::optional<DesignColumn> by;
};

/// Likewise for a PenalisedTerm.
struct PenalisedBlock {
  PenalisedTerm term;
  std::vector<DesignColumn> columns;
  std::optional<IndexedBlock> indexed;
};

/// The data that formulas are compiled on, and the design so far.
struct Context {
  const Table& table;
  const Scanner& scanner;        ///< Of the fitted rows.
  Design& design;                ///< Its variables are complete.
  std::size_t dense_levels = 0;  ///< As in the DesignRequest.
  std::map<std::string, std::size_t> variables;
  std::map<std::string, Value> atoms;  ///< By name, so that what is learnt for one formula serves the others.
  std::map<std::string, std::vector<PenalisedBlock>> blocks;  ///< Likewise.
  std::map<int, std::vector<int>> inputs;                     ///< By network, as in a NeuralTerm.
};

/// Compiles the parts of one formula into row programs. Throws InputError.
class Evaluator {
 public:
  Evaluator(Context& context, const Formula& formula) : context_(&context), formula_(&formula) {}

  [[nodiscard]] Context& context() const { return *context_; }
  [[noreturn]] void refuse(const Node& node, const std::string& cause) const { formula_->refuse(node.position, cause); }

  /// As `evaluate`, but once for each name.
  [[nodiscard]] const Value& atom(const Node& node) const;

  [[nodiscard]] Value evaluate(const Node& node) const;

  /// As `evaluate`, where the user has said that text is meant as labels.
  [[nodiscard]] Value labels(const Node& node) const;

  /// The node must be a number or a logical value.
  [[nodiscard]] Expression number(const Node& node) const;

  /// As `number`, and it must be finite in every fitted row.
  [[nodiscard]] Expression finite_number(const Node& node) const;

  /// The node must not depend on the data.
  [[nodiscard]] double constant(const Node& node) const;

  /// Refuses a program that is too long or deep, with room left to make a factor, a polynomial or a product of it.
  void limit(const Node& node, const Expression& expression) const;

 private:
  [[nodiscard]] Value name(const Node& node, bool as_labels) const;
  [[nodiscard]] Value chain(const Node& node) const;
  [[nodiscard]] Expression compare(const Node& left, const std::string& sign, const Node& right) const;
  [[nodiscard]] Expression has_label(const Node& factor, const Node& label) const;

  Context* context_;
  const Formula* formula_;
};

}  // namespace cumix::formula
