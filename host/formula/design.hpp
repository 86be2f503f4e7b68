#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "kernels/network.hpp"
#include "kernels/rows/program.hpp"

// What formulas mean on one data set, with all that their terms learnt from it. A Design is plain data: it is stored in
// the model file, and turns any later row into the same numbers without the training data.

namespace cumix {

/// A column of the data that the model reads. `Op::variable` indexes Design::variables.
struct Variable {
  std::string name;
  bool text = false;
  std::vector<std::string> levels;  ///< Of a text variable: those in the fitted rows, in byte order. Cells are indices.
  std::vector<double> numbers;      ///< Likewise, of a number that serves only as a factor with many levels.
  bool open = false;                ///< Only random effects read it, so new data may have other levels.

  [[nodiscard]] bool coded() const { return text || !numbers.empty(); }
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

/// A factor with a coefficient for each level, and no column for each.
struct IndexedFactor {
  std::string name;              ///< What stands before a level's label in the name of its coefficient.
  int level_column = 0;          ///< Into Design::columns: the level from 0, or -1 for one that the fit did not see.
  std::optional<int> by_column;  ///< Likewise: what the coefficient multiplies.
  std::vector<std::string> labels;
  /// Two such in a row interpolate a kernel term. Their levels are the cells of its grid, and they have its values at
  /// the lower and at the upper ends.
  bool binned = false;
  // Only fitting needs the rest.
  std::vector<bool> held;     ///< By level: whether its coefficient is zero, as a baseline or because it is aliased.
  bool has_constant = false;  ///< It stands in for the intercept.
  bool random = false;
  bool shared = false;

  bool operator==(const IndexedFactor&) const = default;
};

/// A variable of a smooth.
struct Axis {
  std::string name;
  double low = 0;
  double high = 0;

  bool operator==(const Axis&) const = default;
};

/// How a kernel term smooths.
struct Window {
  bool epanechnikov = false;
  bool linear = true;
  bool by_neighbours = false;
  std::optional<double> size;      ///< The bandwidth, or the number of neighbours, if it is given.
  std::vector<double> rows;        ///< By point of the grid: the weight of the rows, binned.
  std::vector<double> rows_below;  ///< With neighbours: their weight up to each point of a far finer grid.

  bool operator==(const Window&) const = default;
};

/// Coefficients with a penalty, or with a kernel's window in its place. It sees each of them times its scale.
struct PenalisedTerm {
  enum class Kind : std::uint8_t { smooth, random, kernel, ridge, lasso, group_lasso };

  Kind kind = Kind::smooth;
  std::string name;
  std::vector<int> columns;    ///< Into Design::columns; or else
  std::optional<int> indexed;  ///< into Terms::indexed.
  std::vector<double> scales;  ///< By coefficient.
  /// Of a smooth: for each axis the rows of R, with penalty lambda |R b|^2 / 2.
  std::vector<std::vector<std::vector<double>>> roots;
  std::vector<int> groups;          ///< Of a lasso: by coefficient. Those of a group are zero together.
  std::vector<double> lambda;       ///< Empty unless it is given.
  double df = 0;                    ///< 0 unless it is given.
  std::vector<Axis> axes;           ///< Of a smooth or a random effect.
  std::vector<Expression> shapes;   ///< Of a smooth: its columns as functions of the axes, without `by`.
  std::vector<std::string> labels;  ///< Of a random effect: by coefficient.

  bool crowded = false;  ///< Of a smooth: nearly all rows lie within a small part of its range.
  Window window = {};    ///< Of a kernel term.

  [[nodiscard]] bool sparse() const { return kind >= Kind::lasso; }
  [[nodiscard]] bool switched_off() const { return !lambda.empty() && std::ranges::max(lambda) == 0; }
  bool operator==(const PenalisedTerm&) const = default;
};

/// A network as it was defined.
struct NetworkShape {
  std::string name;
  std::vector<int> widths;
  Activation activation = Activation::relu;
  bool bias = true;
  std::optional<double> dropout;  ///< A fit chooses these two where they are not given.
  std::optional<double> decay;
};

/// A network's output in one predictor.
struct NeuralTerm {
  int network = 0;  ///< Into Design::networks.
  /// Into Design::columns, and the same in all terms of that network. Each standardises itself, and nothing else reads
  /// it.
  std::vector<int> inputs;

  bool operator==(const NeuralTerm&) const = default;
};

/// The right-hand side of one formula.
struct Terms {
  bool intercept = true;
  std::vector<int> columns;            ///< Into Design::columns, in R's order, without the aliased ones.
  std::optional<int> offset;           ///< Into Design::columns: the sum of the formula's offsets.
  std::vector<std::string> aliased;    ///< Names of the columns that earlier ones determine.
  std::vector<IndexedFactor> indexed;  ///< The one with the most levels first.
  std::vector<NeuralTerm> networks;
  // Only fitting needs the rest, so a model file does not hold them.
  std::vector<bool> shared;  ///< What stands inside `shared`, by place in `columns`.
  bool shared_intercept = false;
  std::vector<PenalisedTerm> penalised;
  /// A smooth for each kernel term, in order, whose columns are stored but are not among `columns`.
  std::vector<PenalisedTerm> stand_ins;

  /// The columns that have no penalty.
  [[nodiscard]] std::vector<int> plain_columns() const;
  /// All that a predictor reads: the columns, the offset, and those of indexed factors and networks.
  [[nodiscard]] std::vector<int> columns_read() const;
  [[nodiscard]] bool shares_any() const;

  /// Makes those of the last penalised terms that stand in for kernel terms the `stand_ins`.
  void set_stand_ins_aside();
  /// Puts them in the place of the kernel terms.
  void use_stand_ins();

  /// Whether it is an intercept and nothing else.
  [[nodiscard]] bool constant() const {
    return intercept && columns.empty() && indexed.empty() && networks.empty() && !offset;
  }
};

/// The left-hand side of one formula.
struct ResponseColumns {
  std::string name;                  ///< The first variable on the left.
  std::vector<DesignColumn> values;  ///< One, or the arguments of `cbind`. Text gives its level index.
  bool text = false;                 ///< Whether the response is a bare text variable or `factor(...)`.
  std::vector<std::string> levels;   ///< If it is: the labels of the values 0, 1, ...
  /// Likewise for each of the values that is a factor. Only fitting needs them.
  std::vector<std::vector<std::string>> column_levels = {};
};

struct Design {
  std::vector<Variable> variables;
  std::vector<NumericFactor> numeric_factors;
  std::vector<DesignColumn> columns;  ///< Those that some Terms use, each once however many do.
  std::vector<ResponseColumns> responses;
  std::vector<Terms> terms;  ///< One for each right-hand side, in the order of the request.
  std::optional<DesignColumn> weight;
  std::vector<NetworkShape> networks;
};

}  // namespace cumix
