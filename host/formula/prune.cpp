#include "host/formula/prune.hpp"

#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

#include "cumix/error.hpp"
#include "host/formula/aliasing.hpp"
#include "host/formula/levels.hpp"

namespace cumix::formula {
namespace {

ColumnSums sums_of(const ColumnSums& all, std::span<const int> columns) {
  ColumnSums sums{all.rows};
  sums.correlation.reserve(columns.size() * columns.size());
  for (const int column : columns) {
    sums.mean.push_back(all.mean[column]);
    sums.minimum.push_back(all.minimum[column]);
    sums.maximum.push_back(all.maximum[column]);
    sums.deviation.push_back(all.deviation[column]);
    for (const int other : columns) {
      sums.correlation.push_back(all.correlation[column * all.mean.size() + other]);
    }
  }
  return sums;
}

/// A penalty determines what the data leave open, as if each of its rows were one of the design. `places` has those of
/// the term's columns in `sums`.
void add_penalty(const PenalisedTerm& term, std::span<const int> places, ColumnSums& sums) {
  const std::size_t width = sums.mean.size();
  for (std::size_t j = 0; j < places.size(); ++j) {
    const double ratio = sums.deviation[places[j]] / term.scales[j];
    sums.deviation[places[j]] = term.scales[j];
    for (std::size_t other = 0; other < width; ++other) {
      sums.correlation[places[j] * width + other] *= ratio;
      sums.correlation[other * width + places[j]] *= ratio;
    }
  }
  for (const auto& root : term.roots) {
    for (const std::vector<double>& row : root) {
      for (std::size_t i = 0; i < row.size(); ++i) {
        for (std::size_t j = 0; j < row.size() && row[i] != 0; ++j) {
          sums.correlation[places[i] * width + places[j]] += row[i] * row[j];
        }
      }
    }
  }
}

/// Penalised columns come last, so that it is they that give way. Those whose penalty leaves nothing free are aliased
/// only if they are constant and should be standardised.
std::set<int> aliased_columns(const Design& design, const Terms& terms, const ColumnSums& all, const Scanner& scanner) {
  std::vector<int> tested = terms.plain_columns();
  std::set<int> aliased;
  std::vector<std::pair<const PenalisedTerm*, std::vector<int>>> smooths;
  for (const PenalisedTerm& term : terms.penalised) {
    if (!term.roots.empty() || term.switched_off()) {
      std::vector<int>& places = smooths.emplace_back(&term, term.columns.size()).second;
      std::iota(places.begin(), places.end(), static_cast<int>(tested.size()));
      tested.insert(tested.end(), term.columns.begin(), term.columns.end());
    } else if (term.kind != PenalisedTerm::Kind::random) {
      std::ranges::copy_if(term.columns, std::inserter(aliased, aliased.end()),
                           [&](int column) { return all.deviation[column] == 0; });
    }
  }
  const auto test = [&](const IndexedFactor* within) {
    ColumnSums sums = sums_of(all, tested);
    if (within != nullptr) {
      remove_level_means(scanner, design, *within, tested, sums);
    }
    for (const auto& [term, places] : smooths) {
      if (!term->switched_off()) {
        add_penalty(*term, places, sums);
      }
    }
    std::vector<int> order(tested.size());
    std::iota(order.begin(), order.end(), 0);
    std::erase_if(order, [&](int place) { return aliased.contains(tested[place]); });
    const std::vector<bool> found = find_aliased(sums, order, terms.intercept || within != nullptr);
    for (std::size_t i = 0; i < order.size(); ++i) {
      if (found[i]) {
        aliased.insert(tested[order[i]]);
      }
    }
  };
  test(nullptr);
  for (const IndexedFactor& factor : terms.indexed) {
    if (!factor.random && !tested.empty()) {
      test(&factor);
    }
  }
  return aliased;
}

/// Leaves the entries whose columns are not aliased. An empty list stays so.
template <class T>
void keep_entries(std::vector<T>& entries, const std::vector<int>& columns, const std::set<int>& aliased) {
  for (std::size_t j = entries.size(); j-- > 0;) {
    if (aliased.contains(columns[j])) {
      entries.erase(entries.begin() + static_cast<std::ptrdiff_t>(j));
    }
  }
}

void drop_aliased(const Design& design, Terms& terms, const ColumnSums& sums, const Scanner& scanner) {
  const std::set<int> aliased = aliased_columns(design, terms, sums, scanner);
  for (const int column : terms.columns) {
    if (aliased.contains(column)) {
      terms.aliased.push_back(design.columns[column].name);
    }
  }
  const auto is_aliased = [&](int column) { return aliased.contains(column); };
  for (const PenalisedTerm& term : terms.penalised) {
    if (term.name.starts_with("kernel(") && std::ranges::any_of(term.columns, is_aliased)) {
      throw InputError(term.name + " includes the linear trend, which another term has too; leave that one out");
    }
  }
  keep_entries(terms.shared, terms.columns, aliased);
  std::erase_if(terms.columns, is_aliased);
  for (PenalisedTerm& term : terms.penalised) {
    if (term.indexed) {
      continue;
    }
    for (auto& root : term.roots) {
      std::ranges::for_each(root, [&](std::vector<double>& row) { keep_entries(row, term.columns, aliased); });
    }
    keep_entries(term.scales, term.columns, aliased);
    keep_entries(term.groups, term.columns, aliased);
    keep_entries(term.shapes, term.columns, aliased);
    keep_entries(term.labels, term.columns, aliased);
    std::erase_if(term.columns, is_aliased);
  }
  std::erase_if(terms.penalised, [](const PenalisedTerm& term) { return term.scales.empty(); });
}

void hold_confounded(const Design& design, Terms& terms, const Scanner& scanner) {
  for (IndexedFactor& later : terms.indexed) {
    int held = 0;
    for (const IndexedFactor* earlier = terms.indexed.data(); earlier < &later && !later.random; ++earlier) {
      held += earlier->random ? 0 : hold_confounded_levels(scanner, design, *earlier, later);
    }
    if (held > 0) {
      terms.aliased.push_back(std::to_string(held) + " levels of " + later.name);
    }
  }
}

void drop_unused(Design& design, ColumnSums& sums) {
  std::vector<int> kept;
  std::vector<int> renumbered(design.columns.size(), -1);
  const auto renumber = [&](int& column) {
    if (renumbered[column] < 0) {
      renumbered[column] = static_cast<int>(kept.size());
      kept.push_back(column);
    }
    column = renumbered[column];
  };
  for (Terms& terms : design.terms) {
    std::ranges::for_each(terms.columns, renumber);
    if (terms.offset) {
      renumber(*terms.offset);
    }
    for (PenalisedTerm& term : terms.penalised) {
      std::ranges::for_each(term.columns, renumber);
    }
    for (NeuralTerm& term : terms.networks) {
      std::ranges::for_each(term.inputs, renumber);
    }
    for (IndexedFactor& factor : terms.indexed) {
      renumber(factor.level_column);
      if (factor.by_column) {
        renumber(*factor.by_column);
      }
    }
  }
  const std::vector<DesignColumn> columns = std::exchange(design.columns, {});
  std::ranges::transform(kept, std::back_inserter(design.columns), [&](int column) { return columns[column]; });
  sums = sums_of(sums, kept);
}

}  // namespace

void prune(Design& design, ColumnSums& sums, const Scanner& scanner) {
  for (Terms& terms : design.terms) {
    drop_aliased(design, terms, sums, scanner);
    hold_confounded(design, terms, scanner);
  }
  drop_unused(design, sums);
  std::ranges::for_each(design.terms, &Terms::set_stand_ins_aside);
}

}  // namespace cumix::formula
