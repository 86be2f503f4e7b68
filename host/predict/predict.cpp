#include "host/predict/predict.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "cumix/error.hpp"
#include "host/model/recipe.hpp"
#include "kernels/cpu/interpreter.hpp"

namespace cumix {
namespace {

using Kind = Output::Kind;

/// What some predicted columns read of a row.
class Needs {
 public:
  Needs(const Structure& structure, std::span<const PredictedColumn> columns)
      : design_(structure.design), column_(design_.columns.size()) {
    const Layout layout = make_layout(structure);
    for (const PredictedColumn& column : columns) {
      const Output& output = column.output;
      response = response || output.needs_response();
      trials = trials || output.kind == Kind::mean || output.kind == Kind::variance;
      for (int predictor = 0; predictor < structure.roles.size(); ++predictor) {
        if (reads(output, predictor, structure.roles[predictor])) {
          for (const int index : layout.columns(predictor)) {
            column_[index] = true;
          }
        }
      }
    }
  }

  bool response = false;
  bool trials = false;  ///< Those of a binomial response.

  [[nodiscard]] std::vector<Expression> expressions() const {
    std::vector<Expression> result;
    for (std::size_t j = 0; j < column_.size(); ++j) {
      if (column_[j]) {
        result.push_back(design_.columns[j].value);
      }
    }
    for (const ResponseColumns& columns : design_.responses) {
      if (response || (trials && columns.values.size() == 2)) {
        std::ranges::transform(columns.values, std::back_inserter(result), &DesignColumn::value);
      }
    }
    return result;
  }

  /// Puts constants in the place of all that is not needed.
  void trim(RowRecipe& recipe) const {
    recipe.weight.reset();
    for (std::size_t j = 0; j < column_.size(); ++j) {
      recipe.columns[j] = column_[j] ? recipe.columns[j] : constant_expression(0);
    }
    for (Observation& observation : recipe.observations) {
      observation.y = response ? observation.y : constant_expression(0);
      observation.trials = response || trials ? observation.trials : constant_expression(1);
    }
  }

 private:
  static bool reads(const Output& output, int predictor, const Role& role) {
    if (output.kind == Kind::parameter) {
      return predictor == output.index;
    }
    return output.needs_response() || role.response == Role::gate ||
           (output.kind != Kind::gate && role.response == output.index);
  }

  const Design& design_;
  std::vector<bool> column_;
};

std::vector<std::string> variables_of(const Design& design, std::span<const Expression> expressions) {
  std::vector<std::string> names;
  for (const Expression& expression : expressions) {
    for (const Instruction& step : expression) {
      if (step.op == Op::variable && std::ranges::count(names, design.variables[step.index].name) == 0) {
        names.push_back(design.variables[step.index].name);
      }
    }
  }
  return names;
}

/// The rows of the source that are kept, in order.
std::vector<Row> kept_rows(const BoundRows& bound) {
  std::vector<Row> rows;
  rows.reserve(bound.rows);
  cpu::Interpreter interpreter;
  for (std::size_t index = 0; index < bound.source->chunk_count(); ++index) {
    const Chunk chunk = bound.source->chunk(index);
    for (Row first = 0; first < chunk.rows; first += cpu::Interpreter::strip_rows) {
      const int count = interpreter.select(chunk, first, bound.keep);
      for (int kept = 0; kept < count; ++kept) {
        rows.push_back(interpreter.source_row(kept));
      }
    }
  }
  return rows;
}

/// Moves each value from its place among the kept rows to that of its row, and leaves NaN in the others.
void spread_out(std::span<const Row> kept, Predictions& predictions) {
  for (auto column = static_cast<Row>(predictions.names.size()) - 1; column >= 0; --column) {
    const double* packed = predictions.values.data() + column * std::ssize(kept);
    double* spread = predictions.values.data() + column * predictions.rows;
    Row next = std::ssize(kept) - 1;
    for (Row row = predictions.rows - 1; row >= 0; --row) {
      spread[row] = next >= 0 && kept[next] == row ? packed[next--] : NAN;
    }
  }
}

/// Turns the engine's outputs into the user's. Returns the first kept row in which one is NaN, if there is any.
std::optional<Row> convert(std::span<const PredictedColumn> columns, Row rows, std::span<double> values) {
  std::optional<Row> undefined;
  for (std::size_t j = 0; j < columns.size(); ++j) {
    const std::span<double> column = values.subspan(j * rows, rows);
    if (columns[j].output.kind == Kind::variance) {
      std::ranges::transform(column, column.begin(), [](double variance) { return std::sqrt(variance); });
    } else if (columns[j].output.kind == Kind::cluster) {
      std::ranges::transform(column, column.begin(), [](double index) { return index + 1; });
    }
    if (const auto found = std::ranges::find_if(column, [](double x) { return std::isnan(x); });
        found != column.end()) {
      undefined = std::min<Row>(undefined.value_or(rows), found - column.begin());
    }
  }
  return undefined;
}

}  // namespace

CsvOptions new_data_options(const Structure& structure, std::span<const PredictedColumn> columns) {
  CsvOptions options{variables_of(structure.design, Needs(structure, columns).expressions())};
  for (const Variable& variable : structure.design.variables) {
    if (variable.text) {
      options.text_columns.push_back(variable.name);
    }
  }
  return options;
}

Predictions predict(const Fitted& fitted, std::span<const PredictedColumn> columns, const Table& table,
                    Hardware hardware) {
  const Structure& structure = fitted.structure;
  Predictions predictions{table.rows()};
  std::vector<Output> outputs;
  for (const PredictedColumn& column : columns) {
    predictions.names.push_back(column.name);
    outputs.push_back(column.output);
  }

  Needs needs(structure, columns);
  for (const ResponseColumns& response : structure.design.responses) {
    const std::vector<Expression> counts{response.values.front().value, response.values.back().value};
    const auto absent = [&](const std::string& name) { return !table.find(name); };
    if (needs.trials && !needs.response && response.values.size() == 2 &&
        std::ranges::any_of(variables_of(structure.design, counts), absent)) {
      needs.trials = false;
      predictions.warnings.push_back(
          fmt::format("the data does not give the trials of {}, so predictions are for one trial", response.name));
    }
  }
  const BoundRows bound = bind_design(structure.design, needs.expressions(), table, hardware.threads);
  if (needs.response) {
    check_responses(structure, Scanner(*bound.source, bound.keep, hardware.threads), table);
  }

  predictions.values.resize(outputs.size() * table.rows());
  if (bound.rows > 0) {
    const Layout layout = make_layout(structure);
    RowRecipe recipe = make_recipe(structure, Scaling::none(structure.design));
    recipe.keep = bound.keep;
    recipe.rows = bound.rows;
    needs.trim(recipe);
    hardware.precision = Precision::float64;
    const std::span<double> values = std::span(predictions.values).first(outputs.size() * bound.rows);
    make_engine(hardware, *bound.source, recipe, layout, 1)
        ->prepare(plan_outputs(layout, outputs))
        ->write({fitted.coefficients}, 0, bound.rows, values);
    if (const std::optional<Row> row = convert(columns, bound.rows, values)) {
      throw InputError(fmt::format("{}: the row is so far from the fitted data that its prediction overflows",
                                   table.place(kept_rows(bound)[*row])));
    }
  }
  if (bound.rows < table.rows()) {
    spread_out(kept_rows(bound), predictions);
    predictions.warnings.push_back(fmt::format("{} of {} rows have a missing value, and get no prediction",
                                               table.rows() - bound.rows, table.rows()));
  }
  return predictions;
}

}  // namespace cumix
