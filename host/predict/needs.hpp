#pragma once

#include <span>
#include <string>
#include <vector>

#include "host/predict/columns.hpp"
#include "host/table/read.hpp"

namespace cumix {

/// What some predicted columns read of a row. The structure must outlive it.
class Needs {
 public:
  enum class OfResponse : std::uint8_t { nothing, trials, value };

  Needs(const Structure& structure, std::span<const PredictedColumn> columns);

  /// Settles for one trial, and for rows on their own, where the table lacks the columns. Returns warnings that say so.
  std::vector<std::string> adapt_to(const Table& table);

  [[nodiscard]] bool groups() const { return groups_; }
  /// Whether some column depends on the density of a row.
  [[nodiscard]] bool densities() const { return densities_; }
  [[nodiscard]] OfResponse of_response(std::size_t response) const { return responses_[response]; }

  /// The design's columns that are needed, and the covariates whose density is.
  [[nodiscard]] std::vector<Expression> covariates() const;
  /// Those, and the responses' columns.
  [[nodiscard]] std::vector<Expression> expressions() const;

  /// Without a table, one row with no column. Throws InputError if covariates are needed for that `purpose`.
  [[nodiscard]] const Table& table_or_blank(const Table* table, std::string_view purpose) const;

  /// Only the variables that are needed, each with the type that it had in the fit.
  [[nodiscard]] ReadOptions read_options() const;

  /// With constants in the place of all that is not needed, and without the rows to keep.
  [[nodiscard]] RowRecipe recipe() const;

 private:
  const Structure* structure_;
  std::vector<bool> columns_;
  std::vector<OfResponse> responses_;
  bool groups_ = false;
  bool densities_ = false;
};

/// The names of the variables that the expressions read, each once.
std::vector<std::string> variables_of(const Design& design, std::span<const Expression> expressions);

}  // namespace cumix
