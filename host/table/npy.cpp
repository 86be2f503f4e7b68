#include "host/table/npy.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>
#include <fstream>
#include <map>
#include <optional>
#include <ranges>
#include <stdexcept>
#include <string_view>

#include "host/table/text.hpp"
#include "kernels/rows/source.hpp"

namespace cumix {
namespace {

constexpr Row most_columns = 100'000;
constexpr Row batch_bytes = Row{1} << 20;

void require(bool holds, const char* cause = "its header is not that of a NumPy array") {
  if (!holds) {
    throw std::runtime_error(cause);
  }
}

/// The runs of digits.
std::vector<Row> numbers_in(std::string_view text) {
  std::vector<Row> numbers;
  for (std::size_t at = 0; (at = text.find_first_of("0123456789", at)) != std::string_view::npos;) {
    const auto [stop, error] = std::from_chars(&text[at], text.data() + text.size(), numbers.emplace_back());
    require(error == std::errc());
    at = stop - text.data();
  }
  return numbers;
}

/// What follows a key of the header, up to a closing sign.
std::string_view entry(std::string_view header, std::string_view key, char end) {
  const std::size_t at = header.rfind(key);
  require(at != std::string_view::npos);
  header.remove_prefix(at + key.size());
  return header.substr(0, header.find(end));
}

struct Field {
  Row offset = 0;
  Row bytes = 0;
  std::optional<CellType> type;
  bool swapped = false;
  bool boolean = false;
};

/// From a code such as `<f8`.
Field field_of(std::string_view code, Row offset) {
  static const std::map<std::string_view, CellType> types{
      {"f8", CellType::float64}, {"f4", CellType::float32}, {"i8", CellType::int64},  {"i4", CellType::int32},
      {"i2", CellType::int16},   {"i1", CellType::int8},    {"u8", CellType::uint64}, {"u4", CellType::uint32},
      {"u2", CellType::uint16},  {"u1", CellType::uint8},   {"b1", CellType::uint8}};
  require(!code.starts_with("|O"), "it holds Python objects; save numbers, or use CSV or Parquet");
  const std::vector<Row> sizes = numbers_in(code);
  require(code.size() > 2 && !sizes.empty() && sizes[0] > 0 && sizes[0] < batch_bytes);
  const auto found = types.find(code.substr(1));
  return {offset, sizes[0] * (code[1] == 'U' ? 4 : 1),
          found == types.end() ? std::nullopt : std::optional(found->second),
          code[0] == (std::endian::native == std::endian::little ? '>' : '<'), code[1] == 'b'};
}

class NpyFile final : public ColumnFile {
 public:
  explicit NpyFile(const std::filesystem::path& path) : file_(path, std::ios::binary) {
    const std::string header = read_header();
    const std::vector<Row> shape = numbers_in(entry(header, "'shape':", ')'));
    const std::string_view types =
        trimmed(std::string_view(header).substr(0, header.rfind("'fortran_order':")).substr(header.find(':') + 1));
    const auto words = types | std::views::split('\'') | std::views::drop(1) | std::views::stride(2) |
                       std::ranges::to<std::vector<std::string>>();
    const bool records = types.starts_with('[');
    require(!words.empty());
    require(shape.size() == 1 || (shape.size() == 2 && !records), "it is not a table: that has one or two dimensions");
    require(!records || 2 * std::ranges::count(types, '(') == std::ssize(words),
            "it has a field that is itself an array or a record");
    const Row count = records ? std::ssize(words) / 2 : shape.size() == 2 ? shape[1] : 1;
    require(count > 0 && count <= most_columns, "it must have from 1 to 100000 columns");
    for (Row j = 0; j < count; ++j) {
      const std::string& code = words[records ? 2 * j + 1 : 0];
      row_bytes_ += layout_.emplace_back(field_of(code, row_bytes_)).bytes;
      fields.push_back(records ? words[2 * j] : "x" + std::to_string(j + 1));
      unread_types.push_back(layout_.back().type ? "" : code);
    }
    pieces = shape[0];
    by_column_ = !records && entry(header, "'fortran_order':", ',').contains("True");
    require((static_cast<Row>(std::filesystem::file_size(path)) - start_) / row_bytes_ >= pieces, "it is cut short");
  }

  void begin(Row first, Row end, const std::vector<Wanted>& wanted) override {
    next_ = first;
    end_ = end;
    wanted_ = wanted;
  }

  Row next(std::vector<BatchColumn>& columns) override {
    const Row rows = std::min(end_ - next_, std::max<Row>(256, batch_bytes / row_bytes_));
    if (!by_column_) {
      load(next_ * row_bytes_, rows * row_bytes_);
    }
    columns.assign(wanted_.size(), {});
    for (const auto& [wanted, column] : std::views::zip(wanted_, columns)) {
      const Field& field = layout_[wanted.field];
      if (by_column_) {
        load(field.offset * pieces + next_ * field.bytes, rows * field.bytes);
      }
      convert(field, wanted.exact, rows, column);
    }
    next_ += rows;
    return rows;
  }

 private:
  std::string read_header() {
    unsigned char start[12] = {};
    file_.read(reinterpret_cast<char*>(start), sizeof(start));
    require(std::memcmp(start, "\x93NUMPY", 6) == 0 && start[6] >= 1 && start[6] <= 3);
    const bool is_long = start[6] > 1;
    const Row length = start[8] | start[9] << 8 | (is_long ? start[10] << 16 : 0);
    start_ = is_long ? 12 : 10;
    load(0, length);
    start_ += length;
    if (start[6] == 3) {
      return bytes_;
    }
    std::string text;  // The earlier versions are in Latin-1.
    for (const unsigned char letter : bytes_) {
      text += letter < 0x80 ? std::string(1, static_cast<char>(letter))
                            : std::string{static_cast<char>(0xC0 | letter >> 6), static_cast<char>(letter & 0xBF)};
    }
    return text;
  }

  void load(Row offset, Row bytes) {
    bytes_.resize(bytes);
    require(file_.seekg(start_ + offset).read(bytes_.data(), bytes).good(), "it is cut short");
  }

  void convert(const Field& field, bool exact, Row rows, BatchColumn& column) {
    with_cell_type(field.type.value(), [&]<class T>(T cell) {
      for (Row row = 0; row < rows; ++row) {
        char* const first = &bytes_[by_column_ ? row * field.bytes : row * row_bytes_ + field.offset];
        std::reverse(first, field.swapped ? first + sizeof(T) : first);
        std::memcpy(&cell, first, sizeof(T));
        if (exact && std::is_integral_v<T>) {
          column.words.push_back(!field.boolean ? std::to_string(cell) : cell != 0 ? "True" : "False");
        } else {
          column.numbers.push_back(static_cast<double>(cell));
        }
      }
    });
  }

  std::ifstream file_;
  Row start_ = 0;
  Row row_bytes_ = 0;
  bool by_column_ = false;
  std::vector<Field> layout_;
  std::vector<Wanted> wanted_;
  Row next_ = 0;
  Row end_ = 0;
  std::string bytes_;
};

}  // namespace

std::unique_ptr<ColumnFile> open_npy(const std::filesystem::path& path) { return std::make_unique<NpyFile>(path); }

}  // namespace cumix
