#include "host/model/labels.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "cumix/error.hpp"
#include "host/model/groups.hpp"

namespace cumix {
namespace {

/// Gives every row its group's value, and 0 where there is none.
Vector settled(Vector cells, const Table& table, const std::string& column, const std::string& group) {
  if (!group.empty()) {
    const std::vector<std::int32_t> numbers = group_numbers(table, group);
    Vector values(*std::ranges::max_element(numbers) + 1, NAN);
    for (Row row = 0; row < table.rows(); ++row) {
      double& value = values[numbers[row]];
      value = std::isnan(value) ? cells[row] : value;
      if (std::fabs(cells[row] - value) > 1e-6) {
        throw InputError(
            fmt::format("{}: {} differs from an earlier row of the same group of {}, but a group has one component",
                        table.place(row), column, group));
      }
    }
    std::ranges::transform(numbers, cells.begin(), [&](std::int32_t number) { return values[number]; });
  }
  std::ranges::replace_if(cells, [](double cell) { return std::isnan(cell); }, 0);
  return cells;
}

}  // namespace

Vector cells_of(const Table& table, std::size_t column) {
  return Scanner(table, constant_expression(1), 1).values(variable_expression(column));
}

Vector component_labels(const Table& table, const std::string& column, int components, const std::string& group) {
  const std::size_t index = table.index_of(column);
  const Table::Column& kind = table.columns()[index];
  if (!kind.objection.empty()) {
    throw InputError(kind.objection);
  }
  if (kind.dictionary.size() > components) {
    throw InputError(fmt::format("{} has {} different labels, but there are only {} components", column,
                                 kind.dictionary.size(), components));
  }
  Vector cells = cells_of(table, index);
  for (Row row = 0; row < table.rows(); ++row) {
    double& cell = cells[row];
    if (kind.text && !std::isnan(cell)) {
      const std::string& word = kind.dictionary[static_cast<std::size_t>(cell)];
      cell = static_cast<double>(
          std::ranges::count_if(kind.dictionary, [&](const std::string& other) { return other <= word; }));
    } else if (cell < 1 || cell > components || cell > std::floor(cell)) {
      throw InputError(fmt::format(
          "{}: {} is {}, but a component is a whole number from 1 to {}; leave the cell empty if it is not known",
          table.place(row), column, cell, components));
    }
  }
  return settled(std::move(cells), table, column, group);
}

Vector component_shares(const Table& table, const std::string& column, const std::string& group) {
  const std::size_t index = table.index_of(column);
  if (const Table::Column& kind = table.columns()[index]; kind.text || !kind.objection.empty()) {
    throw InputError(kind.objection.empty() ? column + " is text, but posteriors must be numbers" : kind.objection);
  }
  Vector cells = cells_of(table, index);
  if (const auto bad = std::ranges::find_if(cells, [](double cell) { return cell < 0 || cell > 1; });
      bad != cells.end()) {
    throw InputError(fmt::format("{}: {} is {}, but a posterior lies between 0 and 1", table.place(bad - cells.begin()),
                                 column, *bad));
  }
  return settled(std::move(cells), table, column, group);
}

Expression ExtendedSource::add(Vector column) {
  return add(sweeper_of(*base_).adopt(owned_column(std::move(column)), rows()));
}

Expression ExtendedSource::add(OwnedColumn column) {
  columns_.push_back(std::move(column));
  return variable_expression(chunk(0).columns.size() - 1);
}

Chunk ExtendedSource::chunk(std::size_t index) const {
  Chunk result = base_->chunk(index);
  for (const OwnedColumn& column : columns_) {
    result.columns.push_back(column.view.from(result.first_row));
  }
  return result;
}

}  // namespace cumix
