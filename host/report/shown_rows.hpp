#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "host/predict/predict.hpp"
#include "host/report/drawing.hpp"

namespace cumix {

/// The components' distributions of one response, in each row of a table.
class ComponentLaws {
 public:
  /// Whether its families have distribution functions, which the rest needs.
  static bool exist(const Structure& structure, int response);

  ComponentLaws(const Fitted& fitted, const Table& table, int response, const Hardware& hardware);

  // Components count from 0.
  [[nodiscard]] double weight(int component, Row row) const { return values_.column(component)[row]; }
  [[nodiscard]] double probability(int component, Row row, double y) const;
  [[nodiscard]] double quantile(int component, Row row, double probability) const;
  [[nodiscard]] double trials(Row row) const { return trials_[row]; }

 private:
  [[nodiscard]] Law law(int component, Row row) const;

  std::vector<const Family*> families_;
  std::vector<int> first_column_;  ///< By component: where its parameters are among the values.
  Predictions values_;             ///< The weights, and then those.
  std::vector<double> trials_;
};

/// The rows that figures show: all the complete ones, or a random sample of them. The model must outlive it.
class ShownRows {
 public:
  /// Figures of one response are made for so many.
  static constexpr int most_responses = 4;

  static ReadOptions read_options(const Structure& structure);

  ShownRows(const Fitted& model, const Table& data, Hardware where, std::uint64_t seed);

  [[nodiscard]] Row count() const { return table_.rows(); }
  [[nodiscard]] const Table& table() const { return table_; }
  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }
  [[nodiscard]] const std::vector<double>& weights() const { return weights_; }
  [[nodiscard]] std::span<const double> posteriors(int component) const { return predicted_.column(1 + component); }
  /// From 1.
  [[nodiscard]] std::span<const double> clusters() const { return predicted_.column(0); }

  [[nodiscard]] std::vector<double> cells(const std::string& column) const;
  [[nodiscard]] std::vector<double> response(int index) const;
  [[nodiscard]] std::string response_name(int index) const;
  [[nodiscard]] int shown_responses() const { return std::min(fitted.structure.outcomes(), most_responses); }

  /// Rows in which each number is its median and each factor its commonest level, but for one column if it is named.
  [[nodiscard]] Table typical(const std::string& column = {}, std::vector<double> values = {0}) const;

  /// Of each row on its own.
  [[nodiscard]] Predictions predict(const Table& table, std::span<const Output> outputs) const;

  /// Adds a layer of points for each cluster, and says in the caption how many rows lie beyond the axes.
  void scatter(std::span<const double> x, std::span<const double> y, Figure& figure) const;

  const Fitted& fitted;
  const Hardware hardware;

 private:
  std::uint64_t seed_;
  std::vector<std::string> notes_;
  Table table_;
  std::vector<double> weights_;
  std::vector<double> typical_;  ///< By column.
  Predictions predicted_;        ///< The cluster, and the posteriors.
};

std::vector<PredictedColumn> unnamed_columns(std::span<const Output> outputs);

/// In each row of a table whose rows are complete.
std::vector<double> evaluate(const Design& design, const Expression& value, const Table& table);

/// The trials of a response in each; 1 if it has none.
std::vector<double> trials_in(const Structure& structure, int response, const Table& table);

}  // namespace cumix
