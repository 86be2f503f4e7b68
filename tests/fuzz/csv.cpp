#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cmath>
#include <format>
#include <stdexcept>
#include <system_error>

#include "cumix/error.hpp"
#include "host/formula/table_view.hpp"
#include "host/table/read.hpp"
#include "tests/fuzz/targets.hpp"

namespace cumix::fuzz {
namespace {

class MemoryFile {
 public:
  explicit MemoryFile(std::string_view bytes) : descriptor_(memfd_create("input", 0)) {
    if (descriptor_ < 0 || write(descriptor_, bytes.data(), bytes.size()) != std::ssize(bytes)) {
      throw std::system_error(errno, std::generic_category(), "cannot make a file in memory");
    }
  }
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile() { close(descriptor_); }

  [[nodiscard]] std::filesystem::path path() const { return std::format("/proc/self/fd/{}", descriptor_); }

 private:
  int descriptor_;
};

/// The names and cells, column by column; or nothing if the file is refused.
std::optional<std::vector<std::string>> read_cells(const std::filesystem::path& path, const ReadOptions& options) try {
  const Table table = read_table({&path, 1}, options);
  std::vector<std::string> cells;
  for (std::size_t index = 0; index < table.columns().size(); ++index) {
    const Table::Column& column = table.columns()[index];
    cells.push_back(column.name);
    // Such a column cannot be used, whatever it holds.
    const bool refused = !column.text && !column.objection.empty();
    for (Row row = 0; row < table.rows() && !refused; ++row) {
      const double cell = cumix::formula::cell(table, index, row);
      cells.push_back(std::isnan(cell) ? ""
                      : column.text    ? column.dictionary.at(static_cast<std::size_t>(cell))
                                       : std::format("{}", cell));
    }
  }
  return cells;
} catch (const InputError&) {
  return std::nullopt;
}

}  // namespace

bool csv(std::string_view input) {
  const MemoryFile file(input);
  // The length picks the options, so that an input stays a plain file.
  const TextFormat formats[] = {{.encoding = "latin1"},
                                {.encoding = "UTF-16"},
                                {.separator = "space"},
                                {.separator = "semicolon", .decimal = "comma"},
                                {}};
  read_cells(file.path(), {.columns = std::vector<std::string>{"y", "x", "g"},
                           .text_columns = {"g"},
                           .blank_rows = true,
                           .block_bytes = 64,
                           .format = formats[input.size() % std::size(formats)]});
  const auto whole = read_cells(file.path(), {.block_bytes = input.size() + 64});
  if (whole != read_cells(file.path(), {.block_bytes = 16 + input.size() % 32})) {
    throw std::logic_error("the table depends on the size of the blocks");
  }
  return whole.has_value();
}

}  // namespace cumix::fuzz
