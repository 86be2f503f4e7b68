#include "host/table/read.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <set>
#include <unordered_set>
#include <utility>

#include "cumix/error.hpp"
#include "host/table/join.hpp"
#include "host/table/table_file.hpp"

namespace cumix {
namespace {

using csv::Block;
using csv::Use;
using Paths = std::span<const std::filesystem::path>;
using Names = std::unordered_set<std::string_view>;

constexpr Row all_rows = std::numeric_limits<Row>::max() / 2;

/// With the ranks' shares of the bytes of all files laid end to end: this rank's portion of each.
std::vector<Portion> portions_of(Paths paths, const Ranks& ranks) {
  std::vector<Portion> portions(paths.size());
  if (ranks.size() == 1) {
    return portions;
  }
  std::vector<double> starts{0};
  for (const std::filesystem::path& path : paths) {
    std::error_code error;
    if (path == "-" || std::filesystem::is_other(path, error)) {
      throw InputError(path.string() + " is a pipe, but each rank must be able to open the data; save it as a file");
    }
    const std::uintmax_t bytes = std::filesystem::file_size(path, error);
    starts.push_back(starts.back() + (error ? 1 : 1 + static_cast<double>(bytes)));
  }
  for (std::size_t file = 0; file < paths.size(); ++file) {
    const auto bound = [&](int rank) {
      return std::clamp((starts.back() * rank / ranks.size() - starts[file]) / (starts[file + 1] - starts[file]), 0.0,
                        1.0);
    };
    portions[file] = {bound(ranks.rank()), bound(ranks.rank() + 1)};
  }
  return portions;
}

/// A rank's way through its portions of the files.
class Reading {
 public:
  Reading(Paths paths, const ReadOptions& options, Ranks& ranks)
      : paths_(paths), options_(options), ranks_(ranks), portions_(portions_of(paths, ranks)) {
    const TableFile& first = open(0);
    blank_.origin = paths.size() == 1 ? first.name : first.name + " and the other files";
    blank_.decimal = first.decimal;
    const Names wanted = options.columns ? Names(options.columns->begin(), options.columns->end()) : Names();
    const Names text(options.text_columns.begin(), options.text_columns.end());
    for (std::size_t field = 0; field < first.fields.size(); ++field) {
      if (const std::string& name = first.fields[field]; !name.empty()) {
        blank_.header.push_back(name);
        const std::string refusal = first.refusals.empty() ? "" : first.refusals[field];
        if (!options.columns || wanted.contains(name)) {
          places_.emplace(name, blank_.columns.size());
          blank_.columns.push_back({name, text.contains(name) && refusal.empty(), {}, refusal});
          uses_.push_back(text.contains(name) ? Use::text : Use::guess);
        }
      }
    }
    for (const std::filesystem::path& path : paths) {
      blank_.line_names.push_back((path == "-" ? "standard input" : path.string()) +
                                  (has_typed_columns(path) ? " row" : " line"));
    }
    restart();
  }

  [[nodiscard]] std::size_t width() const { return open_.at(0)->fields.size(); }
  [[nodiscard]] bool ended() const { return file_ == paths_.size(); }

  /// About so many more rows.
  Table take(Row rows) {
    const bool from_start = taken_ == 0;
    read(rows);
    if (is_cut_in_quotes()) {
      whole_files_ = true;
      restart();
      read(rows);
    }
    Table::Contents contents = number_rows();
    if (ended() && from_start && read_labels_as_text()) {
      restart();
      read(all_rows);
      contents = number_rows();
    }
    if (ended() && taken_ == 0) {
      throw InputError(blank_.origin + " has a header but no rows");
    }
    owners_.clear();
    return join_blocks(std::exchange(blocks_, {}), std::move(contents), ranks_);
  }

 private:
  TableFile& open(std::size_t file) {
    std::unique_ptr<TableFile>& known = open_[file];
    if (!known) {
      known = has_typed_columns(paths_[file]) ? open_typed(paths_[file]) : open_csv(paths_[file], options_.format);
    }
    return *known;
  }

  void restart() {
    blocks_.clear();
    owners_.clear();
    next_lines_.assign(paths_.size(), 0);
    file_ = 0;
    begun_ = false;
    taken_ = 0;
  }

  /// Also notes where each field that it stores belongs among the table's columns.
  std::vector<Use> choose_fields(const TableFile& file) {
    const std::string place =
        file.header_line > 0 ? file.name + " line " + std::to_string(file.header_line) : file.name;
    std::vector<Use> uses;
    std::set<std::size_t> seen;
    order_.clear();
    for (const std::string& name : file.fields) {
      const auto found = places_.find(name);
      if (found == places_.end()) {
        // R and pandas write their row names first, under no name.
        uses.push_back(name.empty() && !uses.empty() && !options_.columns ? Use::expect_empty : Use::skip);
        continue;
      }
      if (!seen.insert(found->second).second) {
        throw InputError(place + ": two columns are named " + in_quotes(name));
      }
      if (!file.refusals.empty() && !file.refusals[uses.size()].empty() &&
          blank_.columns[found->second].objection.empty()) {
        throw InputError(file.refusals[uses.size()]);
      }
      uses.push_back(uses_[order_.emplace_back(found->second)]);
    }
    for (std::size_t column = 0; column < blank_.columns.size(); ++column) {
      if (!seen.contains(column)) {
        throw InputError(file.name + " has no column " + in_quotes(blank_.columns[column].name) + ", though " +
                         open(0).name + " has");
      }
    }
    return uses;
  }

  /// A file that cannot be divided goes to the rank that has its middle. Returns whether this one has any of it.
  bool begin_file() {
    Portion portion = portions_[file_];
    if (portion.from == portion.to) {
      return false;
    }
    TableFile& file = open(file_);
    if ((whole_files_ && file.header_line > 0) || !file.divisible()) {
      if (portion.from > 0.5 || portion.to <= 0.5) {
        return false;
      }
      portion = {};
    }
    file.begin(portion, choose_fields(file));
    next_lines_[file_] = file.first_line;
    divided_ = portion.to < 1 && file.header_line > 0;
    return true;
  }

  /// Stops at a fault.
  void read(Row rows) {
    for (cut_ = false; !ended() && rows > 0;) {
      if (begun_ || begin_file()) {
        const std::size_t first = blocks_.size();
        begun_ = !open(file_).read(rows, options_, blocks_);
        owners_.resize(blocks_.size(), file_);
        for (Block& block : blocks_ | std::views::drop(first)) {
          if (block.fault) {
            cut_ = divided_ && !begun_;
            return;
          }
          std::vector<csv::BlockColumn> given =
              std::exchange(block.columns, std::vector<csv::BlockColumn>(order_.size()));
          for (std::size_t j = 0; j < given.size(); ++j) {
            block.columns[order_[j]] = std::move(given[j]);
          }
          rows -= block.rows;
        }
        if (begun_) {
          return;
        }
      }
      // A pipe could not be opened again.
      if (std::error_code ignored; file_ > 0 && std::filesystem::is_regular_file(paths_[file_], ignored)) {
        open_.erase(file_);
      }
      ++file_;
    }
  }

  /// Whether the first fault of all is at the end of a portion, which a line break within quotes may have caused.
  bool is_cut_in_quotes() {
    const bool faulty = std::ranges::any_of(blocks_, [](const Block& block) { return block.fault.has_value(); });
    return ranks_.least(faulty ? 2 * ranks_.rank() + (cut_ ? 0 : 1) : 2 * ranks_.size() + 1) % 2 == 0;
  }

  /// Numbers the rows and lines after those of earlier ranks, and reports the first fault.
  Table::Contents number_rows() {
    Table::Contents contents = blank_;
    std::vector<Row> lines(paths_.size());
    Row rows = 0;
    for (const auto& [block, file] : std::views::zip(blocks_, owners_)) {
      lines[file] += block.lines;
      rows += block.rows;
    }
    lines = ranks_.concatenate(std::move(lines));
    for (std::size_t entry = 0; entry < ranks_.rank() * paths_.size(); ++entry) {
      next_lines_[entry % paths_.size()] += lines[entry];
    }
    const std::vector<Row> starts = ranks_.starts_of(rows);
    Row row = contents.first_row = starts[ranks_.rank()];
    taken_ += starts.back();
    std::vector<Table::LineMark>& marks = contents.lines;
    for (const auto& [block, file] : std::views::zip(blocks_, owners_)) {
      Row& line = next_lines_[file];
      if (block.fault) {
        throw InputError(contents.line_names[file] + " " + std::to_string(line + block.fault->line) + ": " +
                         block.fault->cause);
      }
      for (const Table::LineMark& mark : block.marks) {
        if (marks.empty() || marks.back().file != file ||
            marks.back().line - marks.back().row != line + mark.line - row - mark.row) {
          marks.push_back({row + mark.row, line + mark.line, file});
        }
      }
      row += block.rows;
      line += block.lines;
    }
    marks = ranks_.concatenate(std::move(marks));
    return contents;
  }

  /// Labels need their spelling ("01" is not "1"), which numbers do not keep. Returns whether any are to be read again.
  bool read_labels_as_text() {
    const std::vector<Use> before = uses_;
    for (std::size_t column = 0; column < uses_.size(); ++column) {
      uses_[column] = may_be_labels(blocks_, column, ranks_) ? Use::text : uses_[column];
    }
    return uses_ != before;
  }

  Paths paths_;
  const ReadOptions& options_;
  Ranks& ranks_;
  std::vector<Portion> portions_;
  bool whole_files_ = false;
  std::map<std::size_t, std::unique_ptr<TableFile>> open_;
  Table::Contents blank_;                      ///< Without rows.
  std::map<std::string, std::size_t> places_;  ///< Of its columns.
  std::vector<Use> uses_;                      ///< By column.

  std::size_t file_ = 0;
  bool begun_ = false;
  bool divided_ = false;            ///< Another rank goes on where this one's portion of the file ends.
  std::vector<std::size_t> order_;  ///< The column of each field that is stored.
  std::vector<Row> next_lines_;     ///< By file: the number of the first that is not yet in a table.
  Row taken_ = 0;
  std::deque<Block> blocks_;
  std::vector<std::size_t> owners_;  ///< The file of each block.
  bool cut_ = false;
};

}  // namespace

Table read_table(Paths paths, const ReadOptions& options, Ranks& ranks) {
  return Reading(paths, options, ranks).take(all_rows);
}

void read_in_parts(Paths paths, const ReadOptions& options, const std::function<void(const Table&)>& visit) {
  Reading reading(paths, options, Ranks::alone());
  const Row rows = std::clamp<Row>((Row{1} << 21) / static_cast<Row>(reading.width()), 256, 1 << 17);
  while (!reading.ended()) {
    if (const Table part = reading.take(rows); part.rows() > 0) {
      visit(part);
    }
  }
}

}  // namespace cumix
