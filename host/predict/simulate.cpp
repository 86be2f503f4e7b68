#include "host/predict/simulate.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "cumix/error.hpp"
#include "host/model/labels.hpp"
#include "host/model/recipe.hpp"
#include "host/predict/new_rows.hpp"
#include "kernels/parallel.hpp"

namespace cumix {
namespace {

/// A draw of each column of each outcome from number `first` on, and then the component.
std::vector<PredictedColumn> drawn_columns(const Structure& structure, int first = 0) {
  std::vector<PredictedColumn> columns;
  for (int response = first; response < structure.outcomes(); ++response) {
    for (int column = 0; column < structure.families[response][0]->traits.columns; ++column) {
      columns.push_back({"", {Output::Kind::functional, response, Functional::draw, 0, column}});
    }
  }
  columns.push_back({"", {Output::Kind::drawn_cluster}, !structure.group.empty()});
  return columns;
}

/// The groups of `count` rows that repeat those of `one`, each time as new groups. Row i is a copy of row i % period.
GroupOrder cycle(const GroupOrder& one, Row count) {
  const Row period = std::ssize(one.rows);
  GroupOrder all;
  all.rows.reserve(count);
  for (Row first = 0; first < count; first += period) {
    for (std::size_t group = 0; group + 1 < one.starts.size(); ++group) {
      if (first + one.rows[one.starts[group]] < count) {
        all.starts.push_back(std::ssize(all.rows));
      }
      for (Row i = one.starts[group]; i < one.starts[group + 1] && first + one.rows[i] < count; ++i) {
        all.rows.push_back(first + one.rows[i]);
      }
    }
  }
  all.starts.push_back(count);
  return all;
}

class Simulator {
 public:
  Simulator(const Fitted& fitted, const Needs& needs, const Table& table, Row rows, const Hardware& hardware)
      : structure_(fitted.structure),
        needs_(needs),
        table_(table),
        complete_(fitted, needs, table, hardware),
        cycles_(rows > 0),
        count_(cycles_ ? rows : complete_.count()),
        in_order_(!needs.groups() && count_ == table.rows() && count_ == complete_.count()),
        table_rows_(in_order_ ? std::vector<Row>() : complete_.table_rows()),
        threads_(hardware.threads),
        result_{cycles_ ? rows : table.rows()} {
    if (complete_.count() == 0) {
      throw InputError(fmt::format("{} has no complete row to simulate from", table.origin()));
    }
    if (const Row incomplete = table.rows() - complete_.count(); incomplete > 0) {
      result_.warnings.push_back(fmt::format("{} of {} rows have a missing value, and {}", incomplete, table.rows(),
                                             cycles_ ? "are left out" : "get no response"));
    }
    if (needs.groups()) {
      order_ = cycle(complete_.groups(), count_);
    } else if (!in_order_) {
      order_.rows.resize(count_);
      std::iota(order_.rows.begin(), order_.rows.end(), Row{0});
    }
  }

  Frame run(std::span<const PredictedColumn> columns, std::uint64_t seed) {
    std::vector<Output> outputs(columns.size());
    std::ranges::transform(columns, outputs.begin(), &PredictedColumn::output);
    GroupOrder originals = order_;
    for (Row& row : originals.rows) {
      row %= complete_.count();
    }
    Numbers draws(outputs.size() * count_);
    const bool as_stored = !needs_.groups() && count_ == complete_.count();
    complete_.write(outputs, as_stored ? nullptr : &originals, {seed, Purpose::simulation}, draws);

    const std::vector<std::string> names = variables_of(structure_.design, needs_.covariates());
    result_.columns.resize(names.size());
    for_each_index(names.size(), static_cast<double>(result_.rows), table_.device() == nullptr ? threads_ : 1,
                   [&](std::size_t j) { result_.columns[j] = copy_of(names[j]); });
    add_groups();
    for (std::size_t j = 0; j + 1 < outputs.size(); ++j) {
      const int response = outputs[j].index;
      const std::span<const double> drawn = std::span(draws).subspan(j * count_);
      const VectorResponse* const vector = structure_.vector_of(response);
      const ResponseColumns& own = structure_.design.responses[response];
      if (vector != nullptr && !vector->levels.empty() && !structure_.has_trials(response)) {
        add_factor(*vector, drawn);
        j += vector->dimension - 1;
      } else {
        add_drawn(name_of(own.values[outputs[j].column]), drawn.first(count_),
                  own.text ? own.levels : std::vector<std::string>());
      }
      if (vector == nullptr && structure_.has_trials(response)) {
        add_failures(response, drawn, originals);
      }
    }
    result_.columns.push_back({free_name("component"), arranged(std::span(draws).last(count_))});
    return std::move(result_);
  }

 private:
  [[nodiscard]] bool taken(const std::string& name) const {
    return std::ranges::count(result_.columns, name, &Frame::Column::name) > 0;
  }

  [[nodiscard]] std::string free_name(std::string name) const {
    while (taken(name)) {
      name.insert(0, "drawn_");
    }
    return name;
  }

  /// From the order of the draws to that of the result.
  [[nodiscard]] std::vector<double> arranged(std::span<const double> drawn) const {
    if (in_order_) {
      return {drawn.begin(), drawn.begin() + count_};
    }
    std::vector<double> values(result_.rows, NAN);
    for (Row i = 0; i < count_; ++i) {
      values[cycles_ ? order_.rows[i] : table_rows_[order_.rows[i]]] = drawn[i];
    }
    return values;
  }

  /// The model needs the name for a refit, so it is worth a warning if a covariate has it.
  void add_drawn(const std::string& name, std::span<const double> drawn, std::vector<std::string> levels = {}) {
    if (taken(name)) {
      result_.warnings.push_back(
          fmt::format("the output already has a column {}, so the drawn one is {}", name, free_name(name)));
    }
    result_.columns.push_back({free_name(name), arranged(drawn), std::move(levels)});
  }

  [[nodiscard]] Frame::Column copy_of(const std::string& name) const {
    const std::size_t index = table_.index_of(name);
    std::vector<double> cells = cells_of(table_, index);
    if (cycles_ && !in_order_) {
      std::vector<double> values(result_.rows);
      for (Row row = 0; row < result_.rows; ++row) {
        values[row] = cells[table_rows_[row % complete_.count()]];
      }
      cells = std::move(values);
    }
    return {name, std::move(cells), table_.columns()[index].dictionary};
  }

  void copy_column(const std::string& name) {
    if (!taken(name)) {
      result_.columns.push_back(copy_of(name));
    }
  }

  /// Groups keep their labels unless there are new ones, in which case all are numbered from 1.
  void add_groups() {
    if (needs_.groups() && count_ <= complete_.count()) {
      copy_column(structure_.group);
    } else if (!structure_.group.empty()) {
      std::vector<double> numbers(count_);
      std::iota(numbers.begin(), numbers.end(), 1.0);
      for (std::size_t group = 1; group < order_.starts.size(); ++group) {
        std::fill(numbers.begin() + order_.starts[group - 1], numbers.begin() + order_.starts[group],
                  static_cast<double>(group));
      }
      add_drawn(structure_.group, numbers);
    }
  }

  [[nodiscard]] std::string name_of(const DesignColumn& column) const {
    const bool bare = column.value.size() == 1 && column.value[0].op == Op::variable;
    return bare ? structure_.design.variables[column.value[0].index].name : column.name;
  }

  /// `drawn` has the indicator of one level after another.
  void add_factor(const VectorResponse& vector, std::span<const double> drawn) {
    std::vector<double> levels(count_);
    for (int level = 1; level < vector.dimension; ++level) {
      add_scaled(levels, level, drawn.subspan(level * count_));
    }
    add_drawn(vector.name, levels, vector.levels);
  }

  void add_failures(std::size_t index, std::span<const double> drawn, const GroupOrder& originals) {
    const ResponseColumns& response = structure_.design.responses[index];
    const DesignColumn& first = response.values.front();
    const DesignColumn& second = response.values.back();
    const bool has_trials = needs_.of_response(index) != Needs::OfResponse::nothing;
    const std::vector<double> trials = complete_.evaluate(has_trials ? trials_of(response) : constant_expression(1));
    std::vector<double> failures(count_);
    for (Row i = 0; i < count_; ++i) {
      failures[i] = trials[in_order_ ? i : originals.rows[i]] - drawn[i];
    }
    add_drawn(name_of(second), failures);
    if (has_trials && first.value.size() == 1) {  // This keeps the n of cbind(y, n - y).
      for (const std::string& name : variables_of(structure_.design, {&second.value, 1})) {
        copy_column(name);
      }
    }
  }

  const Structure& structure_;
  const Needs& needs_;
  const Table& table_;
  NewRows complete_;
  bool cycles_;
  Row count_;      ///< Of draws.
  bool in_order_;  ///< Draw i is for row i of the table, so neither list of rows is needed.
  std::vector<Row> table_rows_;
  int threads_;
  GroupOrder order_;  ///< For each draw, its place in the cycle of complete rows.
  Frame result_;
};

}  // namespace

ReadOptions simulation_options(const Structure& structure) {
  return Needs(structure, drawn_columns(structure)).read_options();
}

Frame simulate(const Fitted& fitted, const Table* covariates, Row rows, std::uint64_t seed, const Hardware& hardware,
               int first) {
  const std::vector<PredictedColumn> columns = drawn_columns(fitted.structure, first);
  Needs needs(fitted.structure, columns);
  const Table& table = needs.table_or_blank(covariates, "to simulate from");
  if (rows < 0 || (rows == 0 && covariates == nullptr)) {
    throw InputError("give the number of rows to simulate, as in -n 1000, or data to simulate from");
  }
  const std::vector<std::string> warnings = needs.adapt_to(table);
  Frame simulation = Simulator(fitted, needs, table, rows, hardware).run(columns, seed);
  simulation.warnings.insert(simulation.warnings.begin(), warnings.begin(), warnings.end());
  return simulation;
}

Frame draw_covariates(Fitted fitted, Row rows, std::uint64_t seed, const Hardware& hardware) {
  const int first = fitted.structure.outcomes();
  const std::vector<std::string> needed =
      variables_of(fitted.structure.design, Needs(fitted.structure, drawn_columns(fitted.structure)).covariates());
  fitted.structure.covariates = 0;
  Frame drawn = simulate(fitted, nullptr, rows, RandomKey{seed, Purpose::simulation, 1}.bits(0), hardware, first);
  for (const std::string& name : needed) {
    if (!std::ranges::contains(drawn.columns, name, &Frame::Column::name)) {
      throw InputError(fmt::format("the model has no density of {}, so it needs data to simulate from", name));
    }
  }
  // The levels of factor(x) are numbers again.
  for (Frame::Column& column : drawn.columns) {
    const std::vector<NumericFactor>& factors = fitted.structure.design.numeric_factors;
    const auto is_own = [&](const NumericFactor& own) {
      return own.value.size() == 1 &&
             variables_of(fitted.structure.design, {&own.value, 1}) == std::vector{column.name};
    };
    if (const auto factor = std::ranges::find_if(factors, is_own);
        factor != factors.end() && column.levels.size() == factor->levels.size()) {
      std::ranges::for_each(column.values,
                            [&](double& value) { value = factor->levels[static_cast<std::size_t>(value)]; });
      column.levels.clear();
    }
  }
  return drawn;
}

}  // namespace cumix
