#include "cumix/frame.hpp"

#include <algorithm>

#include "cumix/error.hpp"
#include "host/predict/csv_writer.hpp"
#include "host/table/suggest.hpp"

namespace cumix {

const Frame::Column& Frame::operator[](std::string_view name) const {
  std::vector<std::string> names;
  for (const Column& column : columns) {
    if (column.name == name) {
      return column;
    }
    names.push_back(column.name);
  }
  throw InputError("the table has no column '" + std::string(name) + "'" + did_you_mean(name, names));
}

Data Frame::data() const {
  Data data;
  for (const Column& column : columns) {
    const auto values = std::make_shared<const std::vector<double>>(column.values);
    data.add(column.name, {.array = Array::vector(*values),
                           .levels = column.levels.empty() ? std::nullopt : std::optional(column.levels),
                           .owner = values});
  }
  return data;
}

void Frame::write_csv(std::ostream& out, int threads) const {
  std::vector<CsvColumn> views(columns.size());
  std::ranges::transform(columns, views.begin(),
                         [](const Column& column) { return CsvColumn{column.name, column.values, column.levels}; });
  write_columns(views, rows, out, threads);
}

}  // namespace cumix
