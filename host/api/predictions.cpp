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

void Predictions::write_csv(std::ostream& out, int threads) const { write_predictions(*this, out, threads, true); }

}  // namespace cumix
