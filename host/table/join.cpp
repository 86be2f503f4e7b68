#include "host/table/join.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <unordered_set>
#include <utility>

#include "host/table/objection.hpp"

namespace cumix {
namespace {

using csv::Block;

constexpr std::size_t most_numeric_labels = 100'000;

bool has_numbers(const std::deque<Block>& blocks, std::size_t column, Ranks& ranks) {
  return !ranks.all(
      std::ranges::all_of(blocks, [&](const Block& block) { return block.columns[column].cells.numbers.empty(); }));
}

bool has_words(const std::deque<Block>& blocks, std::size_t column, Ranks& ranks) {
  return !ranks.all(
      std::ranges::all_of(blocks, [&](const Block& block) { return block.columns[column].words.empty(); }));
}

void join_numbers(std::deque<Block>& blocks, std::size_t column, Table::Contents& contents) {
  Table::Column& joined = contents.columns[column];
  Row first = contents.first_row;
  for (std::size_t index = 0; index < blocks.size(); ++index) {
    auto& [cells, words] = blocks[index].columns[column];
    if (!words.empty() && joined.objection.empty()) {
      const Row row = first + (std::ranges::find(cells.codes, 0) - cells.codes.begin());
      joined.objection = not_a_number(contents.place(row), joined.name, words[0]);
    }
    cells.numbers.resize(blocks[index].rows, std::numeric_limits<double>::quiet_NaN());
    contents.chunks[index][column].numbers = std::move(cells.numbers);
    first += blocks[index].rows;
  }
}

void join_words(std::deque<Block>& blocks, std::size_t column, Table::Contents& contents) {
  Dictionary dictionary;
  for (std::size_t index = 0; index < blocks.size(); ++index) {
    auto [cells, words] = std::move(blocks[index].columns[column]);
    std::vector<std::int32_t> joined(words.size());
    std::ranges::transform(words, joined.begin(), [&](const std::string& word) { return dictionary.code(word); });
    cells.codes.resize(blocks[index].rows, -1);
    for (std::int32_t& code : cells.codes) {
      code = code < 0 ? code : joined[code];
    }
    contents.chunks[index][column].codes = std::move(cells.codes);
  }
  contents.columns[column].text = true;
  contents.columns[column].dictionary = dictionary.take();
}

}  // namespace

bool may_be_labels(const std::deque<Block>& blocks, std::size_t column, Ranks& ranks) {
  if (!has_words(blocks, column, ranks)) {
    return false;
  }
  std::unordered_set<double> distinct;
  for (const Block& block : blocks) {
    for (const double value : block.columns[column].cells.numbers) {
      if (!std::isnan(value) && distinct.size() <= most_numeric_labels) {
        distinct.insert(value);
      }
    }
  }
  distinct.insert_range(ranks.concatenate(std::ranges::to<std::vector>(distinct)));
  return !distinct.empty() && distinct.size() <= most_numeric_labels;
}

Table join_blocks(std::deque<Block> blocks, Table::Contents contents, Ranks& ranks) {
  std::erase_if(blocks, [](const Block& block) { return block.rows == 0; });
  if (blocks.empty()) {
    blocks.emplace_back().columns.resize(contents.columns.size());
  }
  for (Row end = 0; const Block& block : blocks) {
    contents.chunk_ends.push_back(end += block.rows);
  }
  contents.chunks.assign(blocks.size(), std::vector<Table::Cells>(contents.columns.size()));
  std::vector<std::size_t> doubtful;
  for (std::size_t column = 0; column < contents.columns.size(); ++column) {
    if (contents.columns[column].text) {
      join_words(blocks, column, contents);
    } else if (has_numbers(blocks, column, ranks) || !has_words(blocks, column, ranks)) {
      join_numbers(blocks, column, contents);
    } else {
      join_words(blocks, column, contents);
      doubtful.push_back(column);
    }
  }
  Table table(std::move(contents));
  table.spread(ranks);
  for (const std::size_t column : doubtful) {
    table.scrutinise(column, ranks);
  }
  return table;
}

}  // namespace cumix
