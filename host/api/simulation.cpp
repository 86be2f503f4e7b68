#include "cumix/simulation.hpp"

#include <algorithm>
#include <cmath>

#include "cumix/error.hpp"
#include "host/predict/csv_writer.hpp"
#include "host/table/suggest.hpp"

namespace cumix {

const Simulation::Column& Simulation::operator[](std::string_view name) const {
  std::vector<std::string> names;
  for (const Column& column : columns) {
    if (column.name == name) {
      return column;
    }
    names.push_back(column.name);
  }
  throw InputError("the simulation has no column '" + std::string(name) + "'" + did_you_mean(name, names));
}

Data Simulation::data() const {
  Data data;
  for (const Column& column : columns) {
    if (column.levels.empty()) {
      data.add_numbers(column.name, column.values);
      continue;
    }
    std::vector<std::string> words(column.values.size());
    std::ranges::transform(column.values, words.begin(), [&](double code) {
      return std::isnan(code) ? std::string() : column.levels.at(static_cast<std::size_t>(code));
    });
    data.add_text(column.name, words);
  }
  return data;
}

void Simulation::write_csv(std::ostream& out, int threads) const {
  std::vector<CsvColumn> views(columns.size());
  std::ranges::transform(columns, views.begin(),
                         [](const Column& column) { return CsvColumn{column.name, column.values, column.levels}; });
  write_columns(views, rows, out, threads);
}

}  // namespace cumix
