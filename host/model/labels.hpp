#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "host/model/linalg.hpp"
#include "host/table/table.hpp"
#include "kernels/rows/scan.hpp"

// Columns that say which component a row belongs to. A missing cell says nothing. If `group` names a column, what one
// row says holds for its whole group. All results have a number for each row of the table.

namespace cumix {

/// Any column, brought to the host. Text gives its codes.
Vector cells_of(const Table& table, std::size_t column);

/// From 1, or 0 where it is not known. Numbers stand for themselves, and words for their rank in byte order.
Vector component_labels(const Table& table, const std::string& column, int components, const std::string& group);

/// A column of non-negative numbers, with 0 for a missing one.
Vector component_shares(const Table& table, const std::string& column, const std::string& group);

/// A source with more columns after its own. It must not outlive `base`.
class ExtendedSource final : public RowSource {
 public:
  explicit ExtendedSource(const RowSource& base) : base_(&base) {}

  /// Returns the expression that reads it.
  Expression add(Vector column);
  Expression add(OwnedColumn column);

  [[nodiscard]] std::size_t chunk_count() const override { return base_->chunk_count(); }
  [[nodiscard]] Row rows() const override { return base_->rows(); }
  [[nodiscard]] Chunk chunk(std::size_t index) const override;
  [[nodiscard]] const Sweeper* device() const override { return base_->device(); }

 private:
  const RowSource* base_;
  std::vector<OwnedColumn> columns_;
};

}  // namespace cumix
