#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kernels/rows/program.hpp"

// What formulas mean on one data set, with all that their terms learnt from it. A Design is plain data: it is stored in
// the model file, and turns any later row into the same numbers without the training data.

namespace cumix {

/// A column of the data that the model reads. `Op::variable` indexes Design::variables.
struct Variable {
  std::string name;
  bool text = false;
  std::vector<std::string> levels;  ///< Of a text variable: those in the fitted rows, in byte order. Cells are indices.
};

/// `factor(...)` of a number, which new data must keep to.
struct NumericFactor {
  std::string name;
  Expression value;
  std::vector<double> levels;
};

struct DesignColumn {
  std::string name;  ///< As R names it: `log(x)`, `poly(x, 2)1`, `gendermale:x`.
  Expression value;
};

/// The right-hand side of one formula.
struct Terms {
  bool intercept = true;
  std::vector<int> columns;          ///< Into Design::columns, in R's order, without the aliased ones.
  std::optional<int> offset;         ///< Into Design::columns: the sum of the formula's offsets.
  std::vector<std::string> aliased;  ///< Names of the columns that earlier ones determine.
  /// What stands inside `shared`, by place in `columns`. Only fitting needs these, so a model file does not hold them.
  std::vector<bool> shared;
  bool shared_intercept = false;
};

/// The left-hand side of one formula.
struct ResponseColumns {
  std::string name;                  ///< The first variable on the left.
  std::vector<DesignColumn> values;  ///< One, or the arguments of `cbind`. Text gives its level index.
  bool text = false;                 ///< Whether the response is a bare text variable or `factor(...)`.
  std::vector<std::string> levels;   ///< If it is: the labels of the values 0, 1, ...
};

struct Design {
  std::vector<Variable> variables;
  std::vector<NumericFactor> numeric_factors;
  std::vector<DesignColumn> columns;  ///< Those that some Terms use, each once however many do.
  std::vector<ResponseColumns> responses;
  std::vector<Terms> terms;  ///< One for each right-hand side, in the order of the request.
  std::optional<DesignColumn> weight;
};

}  // namespace cumix
