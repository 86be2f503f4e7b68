#include "host/predict/predict.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "host/model/recipe.hpp"
#include "host/predict/new_rows.hpp"
#include "host/predict/undefined.hpp"
#include "kernels/parallel.hpp"

namespace cumix {
namespace {

/// Columns that one pass writes.
struct Batch {
  std::vector<Output> outputs;
  std::vector<std::size_t> places;  ///< Among the predictions.
};

/// Runs a batch into a buffer, and moves each value from there to its row. Other rows get NaN. Returns what
/// NewRows::write does.
std::vector<Row> write_scattered(const NewRows& rows, const Batch& batch, const GroupOrder* order, RandomKey key,
                                 int threads, Predictions& predictions) {
  Numbers packed(batch.outputs.size() * rows.count());
  std::vector<Row> undefined = packed.empty() ? std::vector<Row>() : rows.write(batch.outputs, order, key, packed);
  const std::vector<Row> table_rows = rows.table_rows();
  for_each_index(batch.places.size(), 4.0 * static_cast<double>(predictions.rows), threads, [&](std::size_t j) {
    double* column = predictions.values.data() + batch.places[j] * predictions.rows;
    std::fill_n(column, rows.count() < predictions.rows ? predictions.rows : 0, NAN);
    for (Row i = 0; i < rows.count(); ++i) {
      column[table_rows[order != nullptr ? order->rows[i] : i]] = packed[j * rows.count() + i];
    }
  });
  return undefined;
}

}  // namespace

ReadOptions new_data_options(const Structure& structure, std::span<const PredictedColumn> columns) {
  return Needs(structure, columns).read_options();
}

Forecaster::Forecaster(const Fitted& fitted, std::span<const PredictedColumn> columns, Hardware hardware,
                       std::uint64_t seed)
    : fitted_(fitted),
      columns_(columns),
      hardware_(std::move(hardware)),
      key_{seed, Purpose::residuals},
      undefined_(columns.size()) {}

bool Forecaster::needs_all_rows() const { return Needs(fitted_.structure, columns_).groups(); }

Predictions Forecaster::predict(const Table& table) {
  Needs needs(fitted_.structure, columns_);
  notes_ = needs.adapt_to(table);
  Predictions predictions{.rows = table.rows()};
  const NewRows rows(fitted_, needs, table, hardware_);
  Batch alone;
  Batch grouped;
  for (const PredictedColumn& column : columns_) {
    Batch& batch = column.of_group && needs.groups() && rows.count() > 0 ? grouped : alone;
    batch.outputs.push_back(column.output);
    batch.places.push_back(predictions.names.size());
    predictions.names.push_back(column.name);
  }

  const RandomKey key = key_;
  ++key_.stream;
  predictions.values.resize(columns_.size() * table.rows());
  std::vector<Row> undefined;
  if (grouped.outputs.empty() && rows.count() == table.rows() && rows.count() > 0) {
    undefined = rows.write(alone.outputs, nullptr, key, predictions.values);
  } else if (!alone.outputs.empty()) {
    undefined = write_scattered(rows, alone, nullptr, key, hardware_.threads, predictions);
  }
  for (std::size_t j = 0; j < undefined.size(); ++j) {
    undefined_[alone.places[j]] += undefined[j];
  }
  if (!grouped.outputs.empty()) {
    const GroupOrder order = rows.groups();
    write_scattered(rows, grouped, &order, key, hardware_.threads, predictions);
  }
  rows_ += table.rows();
  incomplete_ += table.rows() - rows.count();
  return predictions;
}

std::vector<std::string> Forecaster::warnings() const {
  std::vector<std::string> all = notes_;
  for (std::size_t j = 0; j < columns_.size(); ++j) {
    if (undefined_[j] > 0) {
      all.push_back(fmt::format("{} is undefined in {} of {} rows: {}", columns_[j].name, undefined_[j], rows_,
                                why_undefined(make_layout(fitted_.structure), columns_[j].output)));
    }
  }
  if (incomplete_ > 0) {
    all.push_back(fmt::format("{} of {} rows have a missing value, and get no prediction", incomplete_, rows_));
  }
  return all;
}

}  // namespace cumix
