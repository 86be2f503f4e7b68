#include "host/model/groups.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_map>

#include "cumix/error.hpp"
#include "kernels/cpu/interpreter.hpp"

namespace cumix {
namespace {

/// Calls visit(row of the source, value) for each kept row, in order.
template <class Visit>
void each_kept(const RowSource& source, const Expression& keep, const Expression& value, Visit visit) {
  cpu::Interpreter interpreter;
  for (std::size_t index = 0; index < source.chunk_count(); ++index) {
    const Chunk chunk = source.chunk(index);
    for (Row first = 0; first < chunk.rows; first += cpu::Interpreter::strip_rows) {
      const int count = interpreter.select(chunk, first, keep);
      const std::span<const double> values = interpreter.evaluate(value);
      for (int kept = 0; kept < count; ++kept) {
        visit(interpreter.source_row(kept), values[kept]);
      }
    }
  }
}

}  // namespace

std::vector<std::int32_t> group_numbers(const Table& table, const std::string& column) {
  std::vector<std::int32_t> numbers;
  numbers.reserve(table.rows());
  std::unordered_map<double, std::int32_t> known;
  std::int32_t next = 0;
  const Expression cell{{Op::variable, static_cast<int>(table.index_of(column))}};
  each_kept(table, constant_expression(1), cell, [&](Row /*row*/, double value) {
    numbers.push_back(std::isnan(value) ? next : known.try_emplace(value, next).first->second);
    next += numbers.back() == next ? 1 : 0;
  });
  return numbers;
}

GroupOrder order_groups(const Table& table, const std::string& column, const RowSource& source,
                        const Expression& keep) {
  const std::vector<std::int32_t> numbers = group_numbers(table, column);
  std::vector<std::int32_t> kept;
  std::vector<Row> places(*std::ranges::max_element(numbers) + 2);
  each_kept(source, keep, keep, [&](Row row, double /*kept*/) { ++places[kept.emplace_back(numbers[row]) + 1]; });
  std::partial_sum(places.begin(), places.end(), places.begin());
  GroupOrder order{std::vector<Row>(kept.size())};
  std::ranges::unique_copy(places, std::back_inserter(order.starts));
  for (Row row = 0; row < std::ssize(kept); ++row) {
    order.rows[places[kept[row]]++] = row;
  }
  return order;
}

std::optional<Row> first_conflict_in_groups(const Table& table, const std::string& column, const RowSource& source,
                                            const Expression& keep, const std::vector<Expression>& conditions) {
  const std::vector<std::int32_t> numbers = group_numbers(table, column);
  const Row never = table.rows();
  std::vector<Row> conflicts(*std::ranges::max_element(numbers) + 1);
  for (const Expression& condition : conditions) {
    std::vector<Row> failures(conflicts.size(), never);
    each_kept(source, keep, condition, [&](Row row, double holds) {
      failures[numbers[row]] = std::min(failures[numbers[row]], holds != 0 ? never : row);
    });
    std::ranges::transform(conflicts, failures, conflicts.begin(), std::ranges::max);
  }
  const Row first = std::ranges::min(conflicts);
  return first < never ? std::optional(first) : std::nullopt;
}

void require_constant_in_groups(const Table& table, const std::string& column, const RowSource& source,
                                const Expression& keep, const std::vector<DesignColumn>& values) {
  const std::vector<std::int32_t> numbers = values.empty() ? std::vector<std::int32_t>() : group_numbers(table, column);
  for (const DesignColumn& checked : values) {
    std::vector<std::pair<Row, double>> firsts(*std::ranges::max_element(numbers) + 1, {-1, 0});
    each_kept(source, keep, checked.value, [&](Row row, double value) {
      std::pair<Row, double>& first = firsts[numbers[row]];
      first = first.first < 0 ? std::pair(row, value) : first;
      if (value != first.second) {
        throw InputError(
            fmt::format("{}: {} differs from its value at {}, in the same group of {}; the gate's covariates "
                        "and the weights must be constant within a group",
                        table.place(row), checked.name, table.place(first.first), column));
      }
    });
  }
}

}  // namespace cumix
