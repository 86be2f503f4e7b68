#include "host/search/sample.hpp"

#include <algorithm>
#include <numeric>

namespace cumix {
namespace {

struct Selection {
  std::vector<Row> rows;
  Vector multipliers;
};

Selection select_rows(const Engine& engine, Row count, RandomKey key, std::span<const Row> certain) {
  if (count >= engine.rows()) {
    Selection all{std::vector<Row>(engine.rows())};
    std::iota(all.rows.begin(), all.rows.end(), 0);
    return all;
  }
  std::vector<Row> taken(certain.begin(), certain.end());
  std::ranges::sort(taken);
  Selection result{engine.shuffled_rows(key, count)};
  std::erase_if(result.rows, [&](Row row) { return std::ranges::binary_search(taken, row); });
  std::ranges::sort(result.rows);
  result.multipliers.assign(result.rows.size(), static_cast<double>(engine.rows() - std::ssize(taken)) /
                                                    static_cast<double>(result.rows.size()));
  result.rows.insert(result.rows.end(), taken.begin(), taken.end());
  result.multipliers.resize(result.rows.size(), 1);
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
  engine_ = data.engine.gather(selection.rows, selection.multipliers);
  values_ = engine_->read();
  if (const Selection distinct = distinct_rows(*engine_, values_); distinct.rows.size() < selection.rows.size()) {
    values_ = {};
    engine_ = engine_->gather(distinct.rows, distinct.multipliers);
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
  const Row wanted = std::max(usual, std::min<Row>(25 * problem.map.size(), affordable));
  // A subsample of most of the rows would save less than it costs to finish on all of them.
  return 3 * wanted > 2 * engine.rows() ? engine.rows() : wanted;
}

}  // namespace cumix
