#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "host/formula/design.hpp"
#include "host/table/table.hpp"
#include "kernels/rows/scan.hpp"

// From formulas and a table to a Design. Everything here throws InputError for what a user can get wrong. A source that
// is returned is a view: the table must outlive it, and stay where it is.

namespace cumix {

struct DesignRequest {
  std::vector<std::string> formulas;  ///< `y ~ x`: a response and its first predictor.
  /// Right-hand sides alone: `~ w` or `sigma ~ x`. What stands left of the `~` is only shown in messages.
  std::vector<std::string> predictors;
  std::string weights;  ///< A column name, or empty.
  std::string group;    ///< Likewise. Rows in which it is missing are dropped, but the design keeps nothing of it.
  std::vector<std::string> reserved;  ///< Other columns that the caller reads, and `.` leaves out.
  std::size_t dense_levels = 100;     ///< A factor on its own that has more levels is indexed.
  std::vector<NetworkShape> networks;
  int covariate_formulas = 0;  ///< So many of the last `formulas` have responses that `.` keeps.
};

/// The columns that the request reads; nullopt if it uses `.`. Finds syntax errors before any data is read.
std::optional<std::vector<std::string>> columns_used(const DesignRequest& request);

struct CompiledDesign {
  Design design;                      ///< Its terms are those of `formulas`, then those of `predictors`.
  std::unique_ptr<RowSource> source;  ///< Column i is design.variables[i]; coded cells index its levels.
  Expression keep;                    ///< Not 0 in the rows that are fitted.
  Row rows = 0;                       ///< How many those are.
  Row dropped_rows = 0;               ///< Left out for a missing value in a used column.
  Row zero_weight_rows = 0;           ///< Left out too, whatever their other cells hold.
  ColumnSums sums;                    ///< Of design.columns over the fitted rows, with correlations.
  bool finite = false;                ///< No variable has a missing or infinite cell.
};

CompiledDesign compile_design(const DesignRequest& request, const Table& table, int threads);

struct BoundRows {
  std::unique_ptr<RowSource> source;  ///< Has every row of the table.
  Expression keep;                    ///< Not 0 where no variable that is needed is missing.
  Row rows = 0;                       ///< How many rows are kept.
};

/// New data for a stored design, with its columns in any order. Only the variables that `needed` read must be present;
/// the others read as missing. An unseen level or a value that is not finite is an error. Read a file with the design's
/// text variables as ReadOptions::text_columns, so that levels such as "01" keep their spelling.
BoundRows bind_design(const Design& design, std::span<const Expression> needed, const Table& table, int threads);

}  // namespace cumix
