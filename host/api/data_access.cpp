#include "host/api/data_access.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "cumix/error.hpp"
#include "host/api/arrays.hpp"
#include "host/table/text.hpp"
#include "kernels/rows/scan.hpp"

namespace cumix {
namespace {

/// One of the caller's columns on its way into a table.
class Import {
 public:
  /// `device` is the table's, and must be there if the column is on a GPU.
  Import(std::string name, Column column, const cuda::DeviceSweeper* device, int threads)
      : name_(std::move(name)),
        column_(std::move(column)),
        cells_{column_of(column_.array, 0), column_.owner},
        on_gpu_(column_.array.gpu != Array::host),
        source_({0, column_.array.rows, {cells_.view}}, on_gpu_ ? device : nullptr),
        threads_(threads) {
    if (on_gpu_) {
      check_reachable("column " + in_quotes(name_), column_.array, *device);
    }
  }

  /// As doubles, whole numbers of over 53 bits could merge. So identifiers that have them become text.
  void keep_digits() {
    const Array& array = column_.array;
    const Expression exact = binary(unary(cell_, {Op::abs}), constant_expression(0x1p53), Op::less);
    if (column_.levels || (array.type != CellType::int64 && array.type != CellType::uint64) ||
        !Scanner(source_, constant_expression(1), threads_).first_failing(exact, cell_)) {
      return;
    }
    if (on_gpu_) {
      throw InputError(fmt::format("{} has identifiers of 2^53 or more; number them from 0 instead", name_));
    }
    std::vector<std::string> words(array.rows);
    with_cell_type(array.type, [&]<class T>(T /*cell*/) {
      for (Row row = 0; row < array.rows; ++row) {
        words[row] = fmt::format("{}", static_cast<const T*>(array.cells)[row * array.row_stride]);
      }
    });
    std::tie(cells_, dictionary_) = encode_text(name_, words);
  }

  /// Gives text the dictionary that a file would have: only the words that are used, each once.
  void read_levels() {
    if (!column_.levels) {
      return;
    }
    const std::vector<std::string>& levels = *column_.levels;
    const std::vector<double> counts = count_levels(std::ssize(levels));
    Dictionary words;
    std::vector<int> codes(levels.size(), -1);
    bool changed = false;
    for (int level = 0; level < levels.size(); ++level) {
      if (counts[level] > 0 && !is_utf8(levels[level])) {
        throw InputError(fmt::format("{} has the level {}, which is not UTF-8 text", name_, in_quotes(levels[level])));
      }
      codes[level] = counts[level] > 0 && !levels[level].empty() ? words.code(levels[level]) : -1;
      changed = changed || (counts[level] > 0 && codes[level] != level);
    }
    dictionary_ = words.take();
    cells_.view.coded = true;
    if (changed) {
      const ChunkSource coded({0, source_.rows(), {cells_.view}}, source_.device());
      cells_ = sweeper_of(coded).recode(coded, 0, {.codes = codes.data(), .code_count = std::ssize(codes)});
    }
  }

  void add_to(Table& table) {
    const Row rows = source_.rows();
    std::string objection = column_.refusal;
    if (column_.levels && !column_.categorical && !on_gpu_) {
      Table alone;
      alone.add_column({name_, true, dictionary_.value()}, cells_, rows);
      alone.scrutinise(0);
      objection = alone.columns()[0].objection;
    }
    table.add_column({name_, dictionary_.has_value(), dictionary_.value_or(std::vector<std::string>()), objection},
                     on_gpu_ ? cells_ : sweeper_of(table).adopt(cells_, rows), rows);
  }

 private:
  /// Checks the codes, too.
  [[nodiscard]] std::vector<double> count_levels(Row levels) const {
    const Scanner present(source_, binary(constant_expression(0), cell_, Op::less_equal), threads_);
    const Expression valid = binary(binary(cell_, constant_expression(static_cast<double>(levels)), Op::less),
                                    binary(unary(cell_, {Op::floor}), cell_, Op::equal), Op::both);
    if (const std::optional<Offence> offence = present.first_failing(valid, cell_)) {
      throw InputError(fmt::format("row {}: {} has the code {}, but its {} levels are numbered from 0",
                                   offence->row + 1, name_, offence->value, levels));
    }
    const Expression one = constant_expression(1);
    return present.level_totals(cell_, levels, {&one, 1});
  }

  std::string name_;
  Column column_;
  OwnedColumn cells_;
  bool on_gpu_;
  ChunkSource source_;  ///< The cells as they were given.
  int threads_;
  Expression cell_ = variable_expression(0);
  std::optional<std::vector<std::string>> dictionary_;
};

ReadOptions with_format(ReadOptions options, const Hardware& hardware) {
  options.format = hardware.text_format;
  return options;
}

}  // namespace

std::shared_ptr<const Table> DataAccess::table(const Data& data, const ReadOptions& options, const Hardware& hardware) {
  if (!data.paths_.empty()) {
    return std::make_shared<Table>(read_table(data.paths_, with_format(options, hardware), *hardware.ranks));
  }
  Table::Contents contents;
  std::vector<std::pair<std::string, Column>> used;
  for (const Data::Entry& entry : data.entries_) {
    contents.header.push_back(entry.name);
    if (!options.columns || std::ranges::contains(*options.columns, entry.name)) {
      Column& column = used.emplace_back(entry.name, entry.supply()).second;
      if (!column.refusal.empty()) {
        if (options.columns || std::ranges::contains(options.text_columns, entry.name)) {
          throw InputError(column.refusal);
        }
        static constexpr double missing = NAN;
        column.array = {&missing, CellType::float64, column.array.rows, 1, 0};
      }
    }
  }
  // A model without covariates still predicts for each row.
  if (used.empty() && !data.entries_.empty()) {
    contents.chunks.emplace_back();
    contents.chunk_ends = {data.rows_ ? *data.rows_ : data.entries_[0].supply().array.rows};
  }
  std::shared_ptr<const cuda::DeviceSweeper> device;
  for (const auto& [name, column] : used) {
    check_shape("column " + in_quotes(name), column.array, column.array.rows, 1);
    if (column.array.gpu != Array::host && !device) {
      contents.device = device = hardware.sweeper_for(column.array.gpu);
      device->await_caller();
    }
  }
  auto table = std::make_shared<Table>(std::move(contents));
  for (auto& [name, column] : used) {
    Import import(name, std::move(column), device.get(), hardware.threads);
    if (std::ranges::contains(options.text_columns, name)) {
      import.keep_digits();
    }
    import.read_levels();
    import.add_to(*table);
  }
  table->spread(*hardware.ranks);
  return table;
}

void DataAccess::each_part(const Data& data, const ReadOptions& options, const Hardware& hardware,
                           const std::function<void(const Table&)>& visit) {
  data.paths_.empty() ? visit(*table(data, options, hardware))
                      : read_in_parts(data.paths_, with_format(options, hardware), visit);
}

}  // namespace cumix
