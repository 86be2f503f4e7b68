#include "host/search/sample.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "host/solvers/refit.hpp"

namespace cumix {
namespace {

struct Selection {
  std::vector<Row> rows;
  Vector multipliers;
  std::vector<Row> group_starts;
};

/// A unit is a group, or else a single row. `certain` rows bring their whole units, up to a quarter as many rows again.
Selection select_rows(const Engine& engine, Row count, RandomKey key, std::span<const Row> certain) {
  const std::span<const Row> starts = engine.group_starts();
  const Row units = unit_count(engine);
  const auto start_of = [&](Row unit) { return starts.empty() ? unit : starts[unit]; };
  const auto wanted = static_cast<Row>(
      std::ceil(static_cast<double>(count) * static_cast<double>(units) / static_cast<double>(engine.rows())));
  if (wanted >= units) {
    Selection all{std::vector<Row>(engine.rows()), {}, {starts.begin(), starts.end()}};
    std::iota(all.rows.begin(), all.rows.end(), 0);
    return all;
  }
  std::set<Row> taken;
  for (const Row row : certain) {
    if (std::ssize(taken) <= wanted / 4) {
      taken.insert(starts.empty() ? row : std::ranges::upper_bound(starts, row) - starts.begin() - 1);
    }
  }
  std::vector<Row> drawn = engine.shuffled_rows(key, wanted);
  std::erase_if(drawn, [&](Row unit) { return taken.contains(unit); });
  std::ranges::sort(drawn);
  Selection result;
  const auto add = [&](const auto& chosen, double multiplier) {
    for (const Row unit : chosen) {
      if (!starts.empty()) {
        result.group_starts.push_back(std::ssize(result.rows));
      }
      for (Row row = start_of(unit); row < start_of(unit + 1); ++row) {
        result.rows.push_back(row);
        result.multipliers.push_back(multiplier);
      }
    }
  };
  add(drawn, static_cast<double>(units - std::ssize(taken)) / static_cast<double>(drawn.size()));
  add(taken, 1);
  if (!starts.empty()) {
    result.group_starts.push_back(std::ssize(result.rows));
  }
  return result;
}

/// The first of each set of equal rows, with the multiplier that gives it their total weight.
Selection distinct_rows(const Engine& engine, const Vector& values) {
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
  Selection result;
  for (const Row row : order) {
    if (result.rows.empty() || before(result.rows.back(), row)) {
      result.rows.push_back(row);
      result.multipliers.push_back(0);
    }
    result.multipliers.back() += weight(row) / weight(result.rows.back());
  }
  return result;
}

}  // namespace

Sample::Sample(const Objective& data, Row count, RandomKey key, std::span<const Row> certain) {
  const Selection selection = select_rows(data.engine, count, key, certain);
  engine_ = data.engine.gather(selection.rows, selection.multipliers, selection.group_starts);
  whole_ = selection.multipliers.empty();
  values_ = engine_->read();
  const Selection distinct = selection.group_starts.empty() ? distinct_rows(*engine_, values_) : selection;
  if (distinct.rows.size() < selection.rows.size()) {
    values_ = {};
    engine_ = engine_->gather(distinct.rows, distinct.multipliers, {});
    values_ = engine_->read();
  }
  Weighting weighting{0, data.weighting.mean,
                      static_cast<double>(data.engine.rows()) / static_cast<double>(selection.rows.size())};
  for (int row = 0; row < rows(); ++row) {
    weighting.total += weight(row);
  }
  objective_ = std::make_unique<Objective>(data.problem, *engine_, data.threads, weighting);
}

Row sample_rows(const Problem& problem, const Engine& engine) {
  constexpr Row usual = 6000;
  const Row affordable = std::max<Row>(engine.rows() / 4, 1'000'000 / engine.slots());
  const Row enough_groups = 100 * problem.components() * (engine.rows() / unit_count(engine));
  const Row wanted = std::max({usual, std::min<Row>(25 * problem.map.size(), affordable), enough_groups});
  // A subsample of most of the rows would save less than it costs to finish on all of them.
  return 3 * wanted > 2 * engine.rows() ? engine.rows() : wanted;
}

}  // namespace cumix
