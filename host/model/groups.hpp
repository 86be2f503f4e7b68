#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "host/formula/design.hpp"
#include "host/table/table.hpp"

namespace cumix {

/// For each row of the table, its group, numbered by first appearance. A row whose group is missing is one of its own.
std::vector<std::int32_t> group_numbers(const Table& table, const std::string& column);

struct GroupOrder {
  std::vector<Row> rows;    ///< Indices among the kept rows, sorted by group and otherwise in order.
  std::vector<Row> starts;  ///< As Engine::group_starts.
};

/// `source` is a view of the table.
GroupOrder order_groups(const Table& table, const std::string& column, const RowSource& source, const Expression& keep);

/// The first kept row after which none of the conditions has held in all rows of its group so far.
std::optional<Row> first_conflict_in_groups(const Table& table, const std::string& column, const RowSource& source,
                                            const Expression& keep, const std::vector<Expression>& conditions);

/// Throws an InputError that names the first kept row in which one of the values is not that of its group's first.
void require_constant_in_groups(const Table& table, const std::string& column, const RowSource& source,
                                const Expression& keep, const std::vector<DesignColumn>& values);

}  // namespace cumix
