#include "host/model/groups.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_map>

#include "cumix/error.hpp"
#include "host/model/labels.hpp"

namespace cumix {

std::vector<std::int32_t> group_numbers(const Table& table, const std::string& column) {
  std::vector<std::int32_t> numbers;
  numbers.reserve(table.rows());
  std::unordered_map<double, std::int32_t> known;
  std::int32_t next = 0;
  for (const double value : cells_of(table, table.index_of(column))) {
    numbers.push_back(std::isnan(value) ? next : known.try_emplace(value, next).first->second);
    next += numbers.back() == next ? 1 : 0;
  }
  return numbers;
}

GroupOrder order_groups(const Table& table, const std::string& column, const RowSource& source,
                        const Expression& keep) {
  const std::vector<std::int32_t> numbers = group_numbers(table, column);
  std::vector<std::int32_t> kept;
  std::vector<Row> places(*std::ranges::max_element(numbers) + 2);
  for (const Row row : Scanner(source, keep, 1).places()) {
    ++places[kept.emplace_back(numbers[row]) + 1];
  }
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
    for (const Row row : Scanner(source, binary(negation(condition), keep, Op::both), 1).places()) {
      failures[numbers[row]] = std::min(failures[numbers[row]], row);
    }
    std::ranges::transform(conflicts, failures, conflicts.begin(), std::ranges::max);
  }
  const Row first = std::ranges::min(conflicts);
  return first < never ? std::optional(first) : std::nullopt;
}

void require_constant_in_groups(const Table& table, const std::string& column, const RowSource& source,
                                const Expression& keep, const std::vector<DesignColumn>& values) {
  if (values.empty()) {
    return;
  }
  const std::vector<std::int32_t> numbers = group_numbers(table, column);
  std::vector<Row> firsts(*std::ranges::max_element(numbers) + 1, -1);
  std::vector<Row> leaders(table.rows());
  for (const Row row : Scanner(source, keep, 1).places()) {
    Row& first = firsts[numbers[row]];
    leaders[row] = first = first < 0 ? row : first;
  }
  for (const DesignColumn& checked : values) {
    ExtendedSource extended(source);
    const Expression leading = extended.add(sweeper_of(source).take(source, checked.value, leaders));
    if (const auto offence =
            Scanner(extended, keep, 1).first_failing(binary(checked.value, leading, Op::equal), leading)) {
      throw InputError(
          fmt::format("{}: {} differs from its value at {}, in the same group of {}; the gate's covariates "
                      "and the weights must be constant within a group",
                      table.place(offence->row), checked.name, table.place(leaders[offence->row]), column));
    }
  }
}

}  // namespace cumix
