#include "host/table/table.hpp"

#include <algorithm>
#include <utility>

#include "cumix/error.hpp"
#include "host/table/objection.hpp"
#include "host/table/suggest.hpp"
#include "host/table/text.hpp"
#include "kernels/cluster/rank_sweeper.hpp"
#include "kernels/rows/scan.hpp"

namespace cumix {
namespace {

std::string listing(const std::vector<std::string>& header) {
  constexpr std::size_t most = 12;
  std::string text = header.size() == 1 ? "; its only column is " : "; its columns are ";
  for (std::size_t i = 0; i < std::min(header.size(), most); ++i) {
    text += (i == 0 ? "" : ", ") + in_quotes(header[i]);
  }
  return header.size() > most ? text + " and " + std::to_string(header.size() - most) + " more" : text;
}

}  // namespace

Table::Table(Contents contents) : contents_(std::move(contents)) {}

std::pair<OwnedColumn, std::vector<std::string>> encode_text(const std::string& name,
                                                             const std::vector<std::string>& values) {
  Dictionary dictionary;
  std::vector<std::int32_t> codes;
  codes.reserve(values.size());
  for (const std::string& value : values) {
    if (!is_utf8(value)) {
      throw InputError("row " + std::to_string(codes.size() + 1) + ": " + name + " is " + in_quotes(value) +
                       ", which is not UTF-8 text");
    }
    codes.push_back(value.empty() ? -1 : dictionary.code(value));
  }
  return {owned_column(std::move(codes), true), dictionary.take()};
}

void check_name(const std::string& name, bool taken) {
  if (name.empty() || !is_utf8(name)) {
    throw InputError("a column's name must be UTF-8 text and not empty, unlike " + in_quotes(name));
  }
  if (taken) {
    throw InputError("the data has two columns named " + in_quotes(name));
  }
}

void check_length(const std::string& name, Row length, Row rows) {
  if (length != rows) {
    throw InputError("column " + in_quotes(name) + " has " + std::to_string(length) + " rows, but the others have " +
                     std::to_string(rows));
  }
}

void Table::add_column(std::string name, std::vector<double> values) {
  const Row length = std::ssize(values);
  add_column({std::move(name)}, sweeper_of(*this).adopt(owned_column(std::move(values)), length), length);
}

void Table::add_column(std::string name, const std::vector<std::string>& values) {
  auto [codes, dictionary] = encode_text(name, values);
  add_column({std::move(name), true, std::move(dictionary)}, codes, std::ssize(values));
  scrutinise(contents_.columns.size() - 1);
}

void Table::add_column(Column column, const OwnedColumn& cells, Row length) {
  check_name(column.name, find(column.name).has_value());
  if (contents_.chunks.empty()) {
    contents_.chunks.emplace_back();
    contents_.chunk_ends.push_back(length);
  }
  check_length(column.name, length, rows());
  for (std::size_t index = 0; index < contents_.chunks.size(); ++index) {
    const Row first = index == 0 ? 0 : contents_.chunk_ends[index - 1];
    contents_.chunks[index].push_back({.elsewhere = OwnedColumn{cells.view.from(first), cells.owner}});
  }
  if (!std::ranges::contains(contents_.header, column.name)) {
    contents_.header.push_back(column.name);
  }
  contents_.columns.push_back(std::move(column));
}

void Table::scrutinise(std::size_t column, Ranks& ranks) {
  contents_.columns[column].objection = objection_to_text(contents_, column, ranks);
}

void Table::merge_words(std::size_t column, Ranks& ranks) {
  std::vector<std::string>& words = contents_.columns[column].dictionary;
  std::vector<Row> lengths(words.size());
  std::ranges::transform(words, lengths.begin(), &std::string::size);
  const auto letters = ranks.concatenate(words | std::views::join | std::ranges::to<std::vector>());
  Dictionary all;
  const char* next = letters.data();
  for (const Row length : ranks.concatenate(std::move(lengths))) {
    all.code({std::exchange(next, next + length), static_cast<std::size_t>(length)});
  }
  std::vector<int> codes(words.size());
  std::ranges::transform(words, codes.begin(), [&](const std::string& word) { return all.code(word); });
  words = all.take();
  if (codes.empty() || rows() == 0) {
    return;
  }
  const OwnedColumn cells =
      sweeper_of(*this).recode(*this, column, {.codes = codes.data(), .code_count = std::ssize(codes)});
  for (std::size_t index = 0; index < contents_.chunks.size(); ++index) {
    contents_.chunks[index][column] = {
        .elsewhere = OwnedColumn{cells.view.from(index == 0 ? 0 : contents_.chunk_ends[index - 1]), cells.owner}};
  }
}

void Table::spread(Ranks& ranks) {
  if (ranks.size() == 1) {
    return;
  }
  std::uint64_t signature = 0;
  for (const Column& column : columns()) {
    signature = hashed(signature + (column.text ? 1 : 0), column.name);
  }
  ranks.agree(signature);
  for (std::size_t column = 0; column < columns().size(); ++column) {
    contents_.columns[column].objection = ranks.first_of(columns()[column].objection);
    if (columns()[column].text) {
      merge_words(column, ranks);
    }
  }
  const std::vector<Row> starts = ranks.starts_of(rows());
  contents_.first_row = starts[ranks.rank()];
  contents_.all_rows = starts.back();
  contents_.device = make_rank_sweeper(ranks, starts, contents_.device);
}

std::optional<std::size_t> Table::find(std::string_view name) const {
  const auto found = std::ranges::find(contents_.columns, name, &Column::name);
  return found == contents_.columns.end() ? std::nullopt
                                          : std::optional<std::size_t>(found - contents_.columns.begin());
}

std::size_t Table::index_of(std::string_view name) const {
  if (const auto index = find(name)) {
    return *index;
  }
  if (std::ranges::find(header(), name) != header().end()) {
    throw InputError("column " + in_quotes(name) + " was left out when " + origin() + " was read");
  }
  std::string advice = did_you_mean(name, header());
  if (advice.empty() && !header().empty()) {
    advice = listing(header());
    const auto is_number = [](const std::string& cell) { return parse_number(cell).has_value(); };
    if (std::ranges::any_of(header(), is_number) && !contents_.origin.empty()) {
      advice += "; the first line must hold the names of the columns";
    } else if (header().size() == 1 && header()[0].find_first_of(" |") != std::string::npos) {
      advice += "; the first line must hold the names, and --separator may be needed";
    }
  }
  throw InputError(origin() + " has no column " + in_quotes(name) + advice);
}

std::string Table::origin() const { return contents_.origin.empty() ? "the data" : contents_.origin; }

Table::LineMark Table::Contents::mark_of(Row row) const {
  const auto after = std::ranges::upper_bound(lines, row, {}, &LineMark::row);
  const LineMark before = after == lines.begin() ? LineMark{0, 1} : *(after - 1);
  return {row, before.line + row - before.row, before.file};
}

std::string Table::Contents::place(Row row) const {
  const LineMark mark = mark_of(row);
  return (line_names.empty() ? "row" : line_names[mark.file]) + " " + std::to_string(mark.line);
}

Table Table::with_cells(std::vector<std::vector<double>> cells) const {
  Contents copy{contents_.origin, header(), columns()};
  copy.chunk_ends = {std::ssize(cells.at(0))};
  copy.chunks.emplace_back();
  for (std::size_t column = 0; column < cells.size(); ++column) {
    copy.chunks[0].push_back({.elsewhere = owned_column(std::move(cells[column]), columns()[column].text)});
  }
  return Table(std::move(copy));
}

Table Table::gather(std::span<const Row> rows) const {
  const Scanner all(*this, constant_expression(1), 1);
  std::vector<std::vector<double>> cells(columns().size());
  for (std::size_t column = 0; column < cells.size(); ++column) {
    cells[column] = all.picked(variable_expression(column), rows);
  }
  Table copy = with_cells(std::move(cells));
  copy.contents_.line_names = contents_.line_names;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    copy.contents_.lines.push_back(contents_.mark_of(rows[i]));
    copy.contents_.lines.back().row = static_cast<Row>(i);
  }
  return copy;
}

Chunk Table::chunk(std::size_t index) const {
  const Row first = index == 0 ? 0 : contents_.chunk_ends[index - 1];
  Chunk view{first, contents_.chunk_ends[index] - first};
  view.columns.reserve(contents_.columns.size());
  for (std::size_t column = 0; column < contents_.columns.size(); ++column) {
    view.columns.push_back(contents_.chunks[index][column].view(contents_.columns[column].text));
  }
  return view;
}

}  // namespace cumix
