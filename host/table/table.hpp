#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/cluster/ranks.hpp"
#include "kernels/rows/scratch.hpp"
#include "kernels/rows/sweeper.hpp"

namespace cumix {

/// Columns of numbers or text, in chunks of rows. As a RowSource, column i is `columns()[i]`.
class Table : public RowSource {
 public:
  struct Column {
    std::string name;
    bool text = false;
    std::vector<std::string> dictionary;  ///< What the codes of a text column stand for, in no particular order.
    /// If the column looks like numbers gone wrong: the message for whoever uses it, unless it is text and they ask
    /// for a factor.
    std::string objection;
  };

  /// One column's cells in one chunk: `codes` if it is text (negative if missing), else `numbers` (NaN if missing);
  /// or cells that are somewhere else.
  struct Cells {
    RowVector<double> numbers;
    RowVector<std::int32_t> codes;
    std::optional<OwnedColumn> elsewhere;

    [[nodiscard]] StridedColumn view(bool text) const {
      return elsewhere ? elsewhere->view
             : text    ? StridedColumn{codes.data(), 1, CellType::int32, true}
                       : StridedColumn{numbers.data()};
    }
  };

  /// Row `row` starts on line `line`, and each row after it on the next line, up to the next mark.
  struct LineMark {
    Row row = 0;
    Row line = 0;
    std::size_t file = 0;
  };

  /// What a reader delivers.
  struct Contents {
    std::string origin;               ///< The file's name; empty for data in memory.
    std::vector<std::string> header;  ///< Every name in the data, stored or not.
    std::vector<Column> columns;
    std::vector<std::vector<Cells>> chunks;  ///< By chunk, then by column.
    std::vector<Row> chunk_ends;             ///< The row after each chunk's last.
    char decimal = '.';                      ///< That of the numbers among its words.
    std::vector<LineMark> lines;
    std::vector<std::string> line_names;    ///< By file: "a.csv line", or "b.parquet row".
    std::shared_ptr<const Sweeper> device;  ///< If the cells are on a GPU.
    /// If the rows are spread over ranks: where the chunks start among them all, and how many they are.
    Row first_row = 0;
    std::optional<Row> all_rows;

    [[nodiscard]] std::string place(Row row) const;
    /// The mark that the row would have.
    [[nodiscard]] LineMark mark_of(Row row) const;
  };

  Table() = default;
  explicit Table(Contents contents);

  /// Builds a table in memory. Throws InputError if the name is taken or the length is not that of the other columns.
  /// NaN and the empty string are missing values.
  void add_column(std::string name, std::vector<double> values);
  void add_column(std::string name, const std::vector<std::string>& values);
  /// The cells must be where the table's are.
  void add_column(Column column, const OwnedColumn& cells, Row length);

  /// Gives a text column on the host its objection, if it has earned one.
  void scrutinise(std::size_t column, Ranks& ranks = Ranks::alone());

  /// Makes it this rank's share of one table, with common dictionaries; see RankSweeper. All ranks call it at once.
  void spread(Ranks& ranks);

  /// A copy on the host of some rows, which ascend. Messages still give their places here.
  [[nodiscard]] Table gather(std::span<const Row> rows) const;

  /// A table on the host with the same columns and dictionaries, and these cells, by column.
  [[nodiscard]] Table with_cells(std::vector<std::vector<double>> cells) const;

  [[nodiscard]] Row rows() const override {
    return contents_.all_rows.value_or(contents_.chunk_ends.empty() ? 0 : contents_.chunk_ends.back());
  }
  [[nodiscard]] const std::vector<Column>& columns() const { return contents_.columns; }
  [[nodiscard]] const std::vector<std::string>& header() const { return contents_.header; }

  /// The index of a stored column.
  [[nodiscard]] std::optional<std::size_t> find(std::string_view name) const;

  /// As `find`, but throws an InputError that suggests the nearest name.
  [[nodiscard]] std::size_t index_of(std::string_view name) const;

  /// "visits.csv", or "the data" for a table in memory.
  [[nodiscard]] std::string origin() const;

  /// "visits.csv line 237", or "row 12" for a table in memory. `row` counts from 0, the text from 1.
  [[nodiscard]] std::string place(Row row) const { return contents_.place(row); }

  [[nodiscard]] std::size_t chunk_count() const override { return contents_.chunks.size(); }
  [[nodiscard]] Chunk chunk(std::size_t index) const override;
  [[nodiscard]] const Sweeper* device() const override { return contents_.device.get(); }

 private:
  /// Gives a text column the dictionary of all ranks.
  void merge_words(std::size_t column, Ranks& ranks);

  Contents contents_;
};

/// Text as codes and the words that they stand for. Throws InputError unless it is UTF-8.
std::pair<OwnedColumn, std::vector<std::string>> encode_text(const std::string& name,
                                                             const std::vector<std::string>& values);

// These throw InputError unless a column can stand beside others.
void check_name(const std::string& name, bool taken);
void check_length(const std::string& name, Row length, Row rows);

}  // namespace cumix
