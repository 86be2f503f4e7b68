#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "cumix/predictions.hpp"
#include "host/model/device.hpp"
#include "host/model/fitted.hpp"
#include "host/model/groups.hpp"
#include "host/predict/needs.hpp"

namespace cumix {

/// The complete rows of new data, checked and stored in an engine. The model and the table must outlive it.
class NewRows {
 public:
  NewRows(const Fitted& fitted, const Needs& needs, const Table& table, Hardware hardware);

  [[nodiscard]] Row count() const { return bound_.rows; }

  /// If there are any.
  [[nodiscard]] const Engine& engine() const { return *engine_; }

  /// Where each is in the table.
  [[nodiscard]] std::vector<Row> table_rows() const;

  /// Throws InputError if the gate differs within a group.
  [[nodiscard]] GroupOrder groups() const;

  /// The value in each of an expression whose variables are among those needed.
  [[nodiscard]] std::vector<double> evaluate(const Expression& expression) const;

  /// Writes the outputs one after the other, as users see them: components count from 1, and a variance becomes a
  /// standard deviation. `order` lists the rows to take, and their groups if it has any; null takes each once. Throws
  /// InputError for a row in which an output overflows. Returns for each output in how many rows it does not exist, and
  /// is NaN.
  std::vector<Row> write(std::span<const Output> outputs, const GroupOrder* order, RandomKey key,
                         std::span<double> values) const;

 private:
  const Fitted* fitted_;
  const Table* table_;
  int threads_;
  Watch* watch_;
  BoundRows bound_;
  std::unique_ptr<Engine> engine_;  ///< Null if there are no rows.
};

}  // namespace cumix
