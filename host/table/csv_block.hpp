#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "host/table/csv_fields.hpp"
#include "host/table/csv_header.hpp"
#include "host/table/table.hpp"
#include "host/table/text.hpp"

namespace cumix::csv {

/// What to do with one field of every record.
enum class Use : std::uint8_t {
  skip,
  expect_empty,  ///< It has no name, so a value would be lost unnoticed.
  guess,         ///< Store it; each cell is a number or a word by its look.
  text,          ///< Store it; every cell is a word.
};

/// One stored column of one block.
struct BlockColumn {
  Table::Cells cells;  ///< `numbers` if it has any, with NaN for words; `codes` if it has words, with -1 for numbers.
  std::vector<std::string> words;
};

/// Rows and lines count from 0 at the start of the block.
struct Block {
  std::vector<BlockColumn> columns;
  Row rows = 0;
  Row lines = 0;
  std::vector<Table::LineMark> marks;
  std::optional<Fault> fault;
};

/// Turns blocks of whole records into columns. One for each thread.
class BlockParser {
 public:
  /// Both must outlive the parser.
  BlockParser(const Header& header, const std::vector<Use>& uses, bool blank_rows);

  Block parse(std::string_view text);

 private:
  struct Scratch {
    std::vector<double> numbers;
    std::vector<std::int32_t> codes;
    Dictionary words;
    std::int32_t distinct_words = 0;
  };

  void parse_record(Fields& fields, Row row);
  void store(std::string_view cell, std::size_t field, Row row, Row line);
  [[noreturn]] void refuse_ragged(Row line, std::size_t count) const;

  const Header* header_;
  const std::vector<Use>* uses_;
  bool blank_rows_;
  std::vector<Scratch> scratch_;  ///< By field.
};

}  // namespace cumix::csv
