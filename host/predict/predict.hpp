#pragma once

#include "cumix/predictions.hpp"
#include "host/model/device.hpp"
#include "host/model/fitted.hpp"
#include "host/predict/columns.hpp"
#include "host/table/read.hpp"

namespace cumix {

/// How to read a file of new data: only the variables that the columns may need, each with the type it had in the fit.
ReadOptions new_data_options(const Structure& structure, std::span<const PredictedColumn> columns);

/// Predicts for one table after another, and keeps count of what it could not. The model and the columns must outlive
/// it.
class Forecaster {
 public:
  /// The seed is for the residuals of counts.
  Forecaster(const Fitted& fitted, std::span<const PredictedColumn> columns, Hardware hardware, std::uint64_t seed);

  /// Whether a row's predictions may depend on other rows.
  [[nodiscard]] bool needs_all_rows() const;

  /// Without warnings.
  Predictions predict(const Table& table);
  [[nodiscard]] std::vector<std::string> warnings() const;

 private:
  const Fitted& fitted_;
  std::span<const PredictedColumn> columns_;
  Hardware hardware_;
  RandomKey key_;
  std::vector<std::string> notes_;
  std::vector<Row> undefined_;  ///< By column.
  Row rows_ = 0;
  Row incomplete_ = 0;
};

}  // namespace cumix
