#include "host/table/csv_block.hpp"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <cmath>
#include <limits>

namespace cumix::csv {
namespace {

constexpr double missing = std::numeric_limits<double>::quiet_NaN();

bool is_missing(std::string_view cell) {
  return cell.empty() || cell == "NA" || cell == "NaN" || cell == "nan" || cell == "null" || cell == "NULL";
}

}  // namespace

BlockParser::BlockParser(const Header& header, const std::vector<Use>& uses, bool blank_rows)
    : header_(&header), uses_(&uses), blank_rows_(blank_rows), scratch_(uses.size()) {}

Block BlockParser::parse(std::string_view text) {
  Block block;
  Fields fields(text, header_->separator);
  try {
    for (Row expected_line = -1; blank_rows_ ? fields.position() != fields.end() : fields.next_record(); ++block.rows) {
      if (fields.line() != expected_line) {
        block.marks.push_back({block.rows, fields.line()});
      }
      expected_line = fields.line() + 1;
      parse_record(fields, block.rows);
    }
  } catch (const Fault& fault) {
    block.fault = fault;
  }
  block.lines = fields.line();
  for (std::size_t field = 0; field < scratch_.size(); ++field) {
    if ((*uses_)[field] < Use::guess) {
      continue;
    }
    // Copies have no spare capacity, and the scratch keeps its own for the next block.
    Scratch& scratch = scratch_[field];
    BlockColumn& column = block.columns.emplace_back();
    if (!std::ranges::all_of(scratch.numbers, [](double value) { return std::isnan(value); })) {
      column.cells.numbers.assign_range(scratch.numbers);
    }
    if (!scratch.codes.empty()) {
      scratch.codes.resize(block.rows, -1);
      column.cells.codes.assign_range(scratch.codes);
      column.words = scratch.words.take();
    }
    scratch.numbers.clear();
    scratch.codes.clear();
    scratch.distinct_words = 0;
  }
  return block;
}

// Flattened so that the number parser is inlined and its options become constants.
[[gnu::flatten]] void BlockParser::parse_record(Fields& fields, Row row) {
  const Row line = fields.line();
  const std::size_t width = uses_->size();
  std::size_t field = 0;
  do {
    const Use use = field < width ? (*uses_)[field] : Use::skip;
    if (use == Use::guess) {
      double value = 0;
      const auto [stop, error] =
          header_->decimal == '.'
              ? fast_float::from_chars(fields.position(), fields.end(), value)
              : fast_float::from_chars_advanced(fields.position(), fields.end(), value,
                                                fast_float::parse_options(fast_float::chars_format::general,
                                                                          header_->separator == ',' ? '\0' : ','));
      if (error == std::errc() && fields.ends_field(*stop) && !std::isnan(value)) {
        scratch_[field++].numbers.push_back(value);
        fields.skip_to(stop);
        continue;
      }
    }
    const std::string_view cell = fields.read();
    if (use != Use::skip) {
      store(cell, field, row, line);
    }
    ++field;
  } while (fields.next_field());
  if (field != width) {
    refuse_ragged(line, field);
  }
}

[[gnu::noinline]] void BlockParser::store(std::string_view cell, std::size_t field, Row row, Row line) {
  const Use use = (*uses_)[field];
  const std::string_view bare = trimmed(cell);
  Scratch& scratch = scratch_[field];
  if (use == Use::expect_empty) {
    if (!is_missing(bare)) {
      throw Fault{line, "field " + std::to_string(field + 1) + " is " + in_quotes(cell) +
                            ", but the header gives its column no name"};
    }
    return;
  }
  const std::optional<double> number =
      use == Use::guess ? parse_number(bare, header_->decimal).or_else([&] { return parse_date(bare); }) : std::nullopt;
  scratch.numbers.push_back(number.value_or(missing));
  if (number || is_missing(bare)) {
    return;
  }
  const std::int32_t code = scratch.words.code(unguarded(cell));
  if (code == scratch.distinct_words) {
    ++scratch.distinct_words;
    if (!is_utf8(cell)) {
      throw Fault{line, header_->names[field] + " is " + in_quotes(cell) +
                            ", which is not UTF-8 text; give its --encoding, such as latin1"};
    }
  }
  scratch.codes.resize(row, -1);
  scratch.codes.push_back(code);
}

[[gnu::noinline]] void BlockParser::refuse_ragged(Row line, std::size_t count) const {
  const std::size_t width = uses_->size();
  std::string cause = "the row has " + std::to_string(count) + (count == 1 ? " field" : " fields") +
                      ", but the header on line " + std::to_string(header_->line) + " has " + std::to_string(width);
  if (count > width) {
    cause += header_->separator == ',' ? "; look for decimal commas, a comma in a cell without quotes, or a title"
                                       : "; look for a separator in a cell without quotes, or a title";
    cause += " above the header";
  }
  throw Fault{line, cause};
}

}  // namespace cumix::csv
