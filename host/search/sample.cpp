#include "host/search/sample.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "host/model/units.hpp"

namespace cumix {
namespace {

struct Draw {
  std::vector<Row> units;
  Vector multipliers;
};

/// `certain` rows bring their whole units, up to a quarter as many again.
Draw select_units(const Engine& engine, Row count, RandomKey key, std::span<const Row> certain) {
  const std::span<const Row> starts = engine.group_starts();
  const Row units = unit_count(engine);
  const auto wanted = static_cast<Row>(
      std::ceil(static_cast<double>(count) * static_cast<double>(units) / static_cast<double>(engine.rows())));
  if (wanted >= units) {
    Draw all{std::vector<Row>(units)};
    std::iota(all.units.begin(), all.units.end(), 0);
    return all;
  }
  std::set<Row> taken;
  for (const Row row : certain) {
    if (std::ssize(taken) <= wanted / 4) {
      taken.insert(starts.empty() ? row : std::ranges::upper_bound(starts, row) - starts.begin() - 1);
    }
  }
  Draw result{engine.shuffled_rows(key, wanted)};
  std::erase_if(result.units, [&](Row unit) { return taken.contains(unit); });
  std::ranges::sort(result.units);
  result.multipliers.assign(result.units.size(),
                            static_cast<double>(units - std::ssize(taken)) / static_cast<double>(result.units.size()));
  result.units.insert(result.units.end(), taken.begin(), taken.end());
  result.multipliers.resize(result.units.size(), 1);
  return result;
}

/// The first of each set of equal rows, with the multiplier that gives it their total weight.
Draw distinct_rows(const Engine& engine, const Vector& values) {
  const Row rows = engine.rows();
  const int compared = engine.slots() - (engine.weighted() ? 1 : 0);
  const auto weight = [&](Row row) { return engine.weighted() ? values[compared * rows + row] : 1; };
  const auto before = [&](Row a, Row b) {
    for (int slot = compared - 1; slot >= 0; --slot) {
      if (values[slot * rows + a] != values[slot * rows + b]) {
        return values[slot * rows + a] < values[slot * rows + b];
      }
    }
    return false;
  };
  std::vector<Row> order(rows);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, before);
  Draw result;
  for (const Row row : order) {
    if (result.units.empty() || before(result.units.back(), row)) {
      result.units.push_back(row);
      result.multipliers.push_back(0);
    }
    result.multipliers.back() += weight(row) / weight(result.units.back());
  }
  return result;
}

}  // namespace

Sample::Sample(const Likelihood& data, Row count, RandomKey key, std::span<const Row> certain) {
  const Draw selection = select_units(data.engine, count, key, certain);
  engine_ = gather_units(data.engine, selection.units, selection.multipliers);
  whole_ = selection.multipliers.empty();
  values_ = engine_->read();
  Weighting weighting{0, data.weighting.mean,
                      static_cast<double>(data.engine.rows()) / static_cast<double>(engine_->rows())};
  const Draw distinct = group_starts().empty() ? distinct_rows(*engine_, values_) : selection;
  if (distinct.units.size() < selection.units.size()) {
    values_ = {};
    engine_ = gather_units(*engine_, distinct.units, distinct.multipliers);
    values_ = engine_->read();
  }
  rows_ = static_cast<int>(engine_->rows());
  weights_ = engine_->weighted() ? slot(engine_->slots() - 1) : weights_;
  for (int row = 0; row < rows(); ++row) {
    weighting.total += weight(row);
  }
  objective_ = std::make_unique<Likelihood>(data.problem, *engine_, data.threads, weighting);
}

Row sample_rows(const Problem& problem, const Engine& engine) {
  // A lone component has one maximum, so its sample need only give a start and a metric.
  const Row usual = problem.components() == 1 && engine.rows() < 100'000 ? 1500 : 6000;
  const Row affordable = std::max<Row>(engine.rows() / 4, 1'000'000 / engine.slots());
  const Row enough_groups = 100 * problem.components() * (engine.rows() / unit_count(engine));
  const Row numbers_in_row = problem.structure.vectors.empty() ? 1 : std::ssize(problem.scaling.responses);
  const Row informative =
      std::max({usual, std::min<Row>(25 * problem.map.size() / numbers_in_row, affordable), enough_groups});
  // Rows at a point mass say little about the other components.
  const auto wanted = static_cast<Row>(static_cast<double>(informative) / problem.storage.off_masses);
  // A subsample of most of the rows would save less than it costs to finish on all of them.
  return 3 * wanted > 2 * engine.rows() ? engine.rows() : wanted;
}

}  // namespace cumix
