#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "host/formula/design.hpp"
#include "host/table/table.hpp"
#include "kernels/rows/scan.hpp"

namespace cumix::formula {

/// A table as a design reads it: one column for each variable.
class TableView : public RowSource {
 public:
  /// `columns` holds each variable's column in the table; one that has none reads as missing.
  TableView(const Table& table, std::vector<std::optional<std::size_t>> columns);

  /// Turns a text variable's cells from codes of the table's dictionary into indices of `levels`, which are in byte
  /// order. A word that is not among them becomes the number of levels plus its code.
  void recode(std::size_t variable, const std::vector<std::string>& levels);

  /// Likewise for a number and its ascending levels, if there are any. Another number becomes the number of levels.
  void recode(std::size_t variable, const std::vector<double>& levels);

  /// Likewise for a number that stands for text, given the index of the level that spells each. There is at least one.
  void recode(std::size_t variable, const std::map<double, int>& spelt, int levels);

  [[nodiscard]] std::size_t chunk_count() const override { return table_->chunk_count(); }
  [[nodiscard]] Row rows() const override { return table_->rows(); }
  [[nodiscard]] Chunk chunk(std::size_t index) const override;
  [[nodiscard]] const Sweeper* device() const override { return table_->device(); }

 private:
  const Table* table_;
  std::vector<std::optional<std::size_t>> columns_;
  std::vector<std::optional<OwnedColumn>> recoded_;
  OwnedColumn missing_;
};

/// Whether there are words, and each is a spelling of true or false. As levels those are `TRUE` and `FALSE`.
bool are_truths(std::span<const std::string> words);
std::string truth_level(const std::string& word);

double cell(const Table& table, std::size_t column, Row row);

/// 1 in the rows in which none of these variables is missing.
Expression all_present(std::span<const std::size_t> variables);

/// How many of the source's `rows` are kept. If all are, `keep` becomes a constant, which spares later sweeps its work.
Row count_kept(const RowSource& source, Row rows, Expression& keep, int threads);

[[noreturn]] void refuse_non_finite(const Table& table, std::span<const Variable> variables, const DesignColumn& column,
                                    const Offence& offence);

/// Throws an InputError that names the first kept row in which one of the columns is not finite.
void require_finite(const Scanner& scanner, const Table& table, std::span<const Variable> variables,
                    std::span<const DesignColumn> columns);

}  // namespace cumix::formula
