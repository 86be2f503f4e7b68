#include "cumix/predictions.hpp"

#include <algorithm>

#include "cumix/error.hpp"
#include "host/predict/csv_writer.hpp"
#include "host/table/suggest.hpp"

namespace cumix {

std::span<const double> Predictions::operator[](std::string_view name) const {
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) {
    throw InputError("the predictions have no column '" + std::string(name) + "'" + did_you_mean(name, names));
  }
  return column(found - names.begin());
}

void Predictions::write_csv(std::ostream& out, int threads) const {
  std::vector<CsvColumn> columns(names.size());
  for (std::size_t j = 0; j < names.size(); ++j) {
    columns[j] = {names[j], column(j)};
  }
  write_columns(columns, rows, out, threads);
}

}  // namespace cumix
