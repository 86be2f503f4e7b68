#include "host/model/units.hpp"

#include <vector>

namespace cumix {

Row unit_start(const Engine& engine, Row unit) {
  return engine.group_starts().empty() ? unit : engine.group_starts()[unit];
}

void weigh_units(const Engine& engine, std::span<double> weights, const std::function<double(Row, double)>& change) {
  const std::span<const Row> starts = engine.group_starts();
  for (Row unit = 0, units = unit_count(engine); unit < units; ++unit) {
    const std::span<double> own =
        starts.empty() ? weights.subspan(unit, 1) : weights.subspan(starts[unit], starts[unit + 1] - starts[unit]);
    std::ranges::fill(own, change(unit, own[0]));
  }
}

std::unique_ptr<Engine> gather_units(const Engine& engine, std::span<const Row> units,
                                     std::span<const double> multipliers) {
  std::vector<Row> rows;
  std::vector<double> row_multipliers;
  std::vector<Row> starts{0};
  for (std::size_t i = 0; i < units.size(); ++i) {
    for (Row row = unit_start(engine, units[i]), end = unit_start(engine, units[i] + 1); row < end; ++row) {
      rows.push_back(row);
    }
    starts.push_back(std::ssize(rows));
    if (!multipliers.empty()) {
      row_multipliers.resize(rows.size(), multipliers[i]);
    }
  }
  return engine.gather(rows, row_multipliers,
                       std::span(starts).first(engine.group_starts().empty() ? 0 : starts.size()));
}

}  // namespace cumix
