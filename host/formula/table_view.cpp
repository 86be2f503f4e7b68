#include "host/formula/table_view.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <ranges>
#include <utility>

#include "cumix/error.hpp"
#include "host/formula/syntax.hpp"
#include "host/table/text.hpp"

namespace cumix::formula {
namespace {

constexpr double missing = std::numeric_limits<double>::quiet_NaN();

/// " where x is 0 and z is 2", for the first few numbers that a column is computed from.
std::string inputs(const Table& table, std::span<const Variable> variables, const Expression& column, Row row) {
  std::string text;
  std::vector<int> shown;
  for (const Instruction& step : column) {
    if (step.op == Op::variable && !variables[step.index].text && shown.size() < 3 &&
        std::ranges::find(shown, step.index) == shown.end()) {
      const std::string& name = variables[step.index].name;
      text += (shown.empty() ? " where " : " and ") + name + " is ";
      text += number_label(cell(table, table.index_of(name), row));
      shown.push_back(step.index);
    }
  }
  return text;
}

}  // namespace

bool are_truths(std::span<const std::string> words) {
  return !words.empty() &&
         std::ranges::all_of(words, [](const std::string& word) { return parse_truth(word).has_value(); });
}

std::string truth_level(const std::string& word) {
  const std::optional<bool> truth = parse_truth(word);
  return !truth ? word : *truth ? "TRUE" : "FALSE";
}

double cell(const Table& table, std::size_t column, Row row) {
  return Scanner(table, constant_expression(1), 1).picked(variable_expression(column), {&row, 1}).at(0);
}

TableView::TableView(const Table& table, std::vector<std::optional<std::size_t>> columns)
    : table_(&table), columns_(std::move(columns)), recoded_(columns_.size()) {
  if (std::ranges::contains(columns_, std::optional<std::size_t>())) {
    missing_ = sweeper_of(table).adopt(owned_column(std::vector{missing}), 1);
    missing_.view.stride = 0;
  }
}

void TableView::recode(std::size_t variable, const std::vector<std::string>& levels) {
  const std::size_t column = columns_[variable].value();
  std::vector<std::int32_t> indices;
  const bool truths = are_truths(levels);
  for (const std::string& spelling : table_->columns()[column].dictionary) {
    const std::string word = !truths           ? spelling
                             : spelling == "1" ? "TRUE"
                             : spelling == "0" ? "FALSE"
                                               : truth_level(spelling);
    const auto found = std::ranges::lower_bound(levels, word);
    const bool known = found != levels.end() && *found == word;
    indices.push_back(known ? found - levels.begin() : std::ssize(levels) + std::ssize(indices));
  }
  recoded_[variable] =
      sweeper_of(*table_).recode(*table_, column, {.codes = indices.data(), .code_count = std::ssize(indices)});
}

void TableView::recode(std::size_t variable, const std::vector<double>& levels) {
  if (!levels.empty()) {
    recoded_[variable] = sweeper_of(*table_).recode(*table_, columns_[variable].value(),
                                                    {.keys = levels.data(), .key_count = std::ssize(levels)});
  }
}

void TableView::recode(std::size_t variable, const std::map<double, int>& spelt, int levels) {
  const auto keys = std::views::keys(spelt) | std::ranges::to<std::vector>();
  auto codes = std::views::values(spelt) | std::ranges::to<std::vector>();
  codes.push_back(levels);
  recoded_[variable] = sweeper_of(*table_).recode(*table_, columns_[variable].value(),
                                                  {keys.data(), std::ssize(keys), codes.data(), std::ssize(codes)});
}

Chunk TableView::chunk(std::size_t index) const {
  const Chunk whole = table_->chunk(index);
  Chunk view{whole.first_row, whole.rows};
  view.columns.reserve(columns_.size());
  for (std::size_t variable = 0; variable < columns_.size(); ++variable) {
    const std::optional<OwnedColumn>& recoded = recoded_[variable];
    const std::optional<std::size_t>& column = columns_[variable];
    view.columns.push_back(recoded  ? recoded->view.from(whole.first_row)
                           : column ? whole.columns[*column]
                                    : missing_.view);
  }
  return view;
}

Expression all_present(std::span<const std::size_t> variables) {
  Expression keep = constant_expression(1);
  for (const std::size_t variable : variables) {
    keep = binary(std::move(keep), unary(variable_expression(variable), {Op::present}), Op::multiply);
  }
  return keep;
}

Row count_kept(const RowSource& source, Row rows, Expression& keep, int threads) {
  const Row kept = keeps_all(keep) ? rows : Scanner(source, keep, threads).count();
  keep = kept == rows ? constant_expression(1) : keep;
  return kept;
}

void refuse_non_finite(const Table& table, std::span<const Variable> variables, const DesignColumn& column,
                       const Offence& offence) {
  throw InputError(table.place(offence.row) + ": " + column.name + " is " + number_label(offence.value) +
                   (column.value.size() == 1 ? "" : inputs(table, variables, column.value, offence.row)) +
                   ", but it must be a finite number");
}

void require_finite(const Scanner& scanner, const Table& table, std::span<const Variable> variables,
                    std::span<const DesignColumn> columns) {
  if (columns.empty()) {
    return;
  }
  std::vector<Expression> values(columns.size());
  std::ranges::transform(columns, values.begin(), &DesignColumn::value);
  if (const std::optional<Offence> offence = scanner.first_non_finite(values)) {
    refuse_non_finite(table, variables, columns[offence->expression], *offence);
  }
}

}  // namespace cumix::formula
