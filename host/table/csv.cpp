#include "host/table/csv.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <limits>
#include <mutex>
#include <unordered_set>
#include <utility>

#include "cumix/error.hpp"
#include "host/table/csv_block.hpp"
#include "host/table/objection.hpp"
#include "kernels/parallel.hpp"

namespace cumix {
namespace {

using csv::Block;
using csv::Use;

constexpr std::size_t buffer_budget = std::size_t{16} << 20;  ///< For the blocks of all threads together.
constexpr std::size_t most_numeric_labels = 100'000;

std::vector<Use> choose_fields(const csv::Header& header, const CsvOptions& options, const std::string& origin) {
  using Names = std::unordered_set<std::string_view>;
  const Names wanted = options.columns ? Names(options.columns->begin(), options.columns->end()) : Names();
  const Names text(options.text_columns.begin(), options.text_columns.end());
  Names seen;
  std::vector<Use> uses;
  for (const std::string& name : header.names) {
    if (name.empty()) {
      // R and pandas write their row names first, under no name.
      uses.push_back(uses.empty() || options.columns ? Use::skip : Use::expect_empty);
    } else if (options.columns && !wanted.contains(name)) {
      uses.push_back(Use::skip);
    } else if (seen.insert(name).second) {
      uses.push_back(text.contains(name) ? Use::text : Use::guess);
    } else {
      throw InputError(origin + " line " + std::to_string(header.line) + ": two columns are named " + in_quotes(name));
    }
  }
  return uses;
}

/// Threads take turns to read a block, and parse at the same time. Stops soon after a block with a fault.
std::deque<Block> parse_blocks(csv::Input& input, const csv::Header& header, const std::vector<Use>& uses,
                               const CsvOptions& options) {
  // A block should fit in a core's cache, yet hold a few hundred rows.
  const std::size_t suited = std::clamp(uses.size() << 13, std::size_t{1} << 19, buffer_budget / 2);
  const std::size_t bytes = options.block_bytes == 0 ? suited : options.block_bytes;
  input.peek(bytes);
  const int team = input.exhausted() ? 1 : std::clamp<Row>(buffer_budget / bytes, 1, std::max(options.threads, 1));
  std::deque<Block> blocks;
  std::mutex turn;
  bool stop = false;
  share_out(team, team, [&](Row /*index*/, int /*member*/) {
    csv::BlockParser parser(header, uses, options.blank_rows && uses.size() == 1);
    std::string text;
    std::unique_lock lock(turn);
    while (!stop) {
      const bool whole = input.next(text, bytes, header.separator);
      stop = !whole || text.empty();
      Block& block = blocks.emplace_back();
      lock.unlock();
      block = parser.parse(text);
      if (!whole) {
        const Row line = block.marks.empty() ? 0 : block.marks[0].line;
        block.fault = csv::Fault{line, "the row is longer than 16 MB; look for a quote that is never closed"};
      }
      lock.lock();
      stop = stop || block.fault.has_value();
    }
  });
  return blocks;
}

/// Numbers the rows and lines, reports the first fault, and removes the blocks without rows.
void number_rows(std::deque<Block>& blocks, Row line, Table::Contents& contents) {
  Row row = 0;
  for (const Block& block : blocks) {
    if (block.fault) {
      throw InputError(contents.origin + " line " + std::to_string(line + block.fault->line) + ": " +
                       block.fault->cause);
    }
    for (const Table::LineMark& mark : block.marks) {
      contents.lines.push_back({row + mark.row, line + mark.line});
    }
    row += block.rows;
    line += block.lines;
    if (block.rows > 0) {
      contents.chunk_ends.push_back(row);
    }
  }
  if (row == 0) {
    throw InputError(contents.origin + " has a header but no rows");
  }
  std::erase_if(blocks, [](const Block& block) { return block.rows == 0; });
}

void join_numbers(std::deque<Block>& blocks, std::size_t column, Table::Contents& contents) {
  Table::Column& joined = contents.columns[column];
  Row first = 0;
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

/// Whether a column has both words and numbers, and few enough distinct numbers that they could be labels too.
bool may_be_labels(const std::deque<Block>& blocks, std::size_t column) {
  if (std::ranges::all_of(blocks, [&](const Block& block) { return block.columns[column].words.empty(); })) {
    return false;
  }
  std::unordered_set<double> distinct;
  for (const Block& block : blocks) {
    for (const double value : block.columns[column].cells.numbers) {
      if (!std::isnan(value) && distinct.insert(value).second && distinct.size() > most_numeric_labels) {
        return false;
      }
    }
  }
  return !distinct.empty();
}

}  // namespace

Table read_csv(const std::filesystem::path& path, const CsvOptions& options) {
  csv::Input input(path);
  const csv::Header header = csv::read_header(input);
  const std::vector<Use> asked = choose_fields(header, options, input.name());
  Table::Contents contents{input.name()};
  std::vector<std::size_t> stored;
  for (std::size_t field = 0; field < asked.size(); ++field) {
    if (!header.names[field].empty()) {
      contents.header.push_back(header.names[field]);
    }
    if (asked[field] >= Use::guess) {
      stored.push_back(field);
      contents.columns.push_back({header.names[field]});
    }
  }
  std::deque<Block> blocks = parse_blocks(input, header, asked, options);
  number_rows(blocks, header.next_line, contents);

  // Labels need their spelling ("01" is not "1"), which numbers do not keep, so such columns are read again as text.
  std::vector<Use> uses = asked;
  for (std::size_t column = 0; column < stored.size(); ++column) {
    if (may_be_labels(blocks, column)) {
      uses[stored[column]] = Use::text;
    }
  }
  if (uses != asked) {
    blocks.clear();
    contents.lines.clear();
    contents.chunk_ends.clear();
    input.rewind();
    csv::read_header(input);
    blocks = parse_blocks(input, header, uses, options);
    number_rows(blocks, header.next_line, contents);
  }

  contents.chunks.assign(blocks.size(), std::vector<Table::Cells>(stored.size()));
  for (std::size_t column = 0; column < stored.size(); ++column) {
    const auto has_numbers = [&](const Block& block) { return !block.columns[column].cells.numbers.empty(); };
    const auto has_words = [&](const Block& block) { return !block.columns[column].words.empty(); };
    if (asked[stored[column]] == Use::text) {
      join_words(blocks, column, contents);
    } else if (std::ranges::any_of(blocks, has_numbers) || std::ranges::none_of(blocks, has_words)) {
      join_numbers(blocks, column, contents);
    } else {
      join_words(blocks, column, contents);
      contents.columns[column].objection = objection_to_text(contents, column);
    }
  }
  return Table(std::move(contents));
}

std::string csv_field(std::string_view text) {
  if (text.find_first_of(",;\t\"\r\n") == std::string_view::npos && trimmed(text) == text) {
    return std::string(text);
  }
  std::string field = "\"";
  for (const char c : text) {
    field.append(c == '"' ? 2 : 1, c);
  }
  return field + '"';
}

}  // namespace cumix
