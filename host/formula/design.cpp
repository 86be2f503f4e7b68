#include "host/formula/design.hpp"

#include <algorithm>
#include <ranges>
#include <set>

namespace cumix {

std::vector<int> Terms::plain_columns() const {
  std::set<int> taken;
  for (const PenalisedTerm& term : penalised) {
    taken.insert(term.columns.begin(), term.columns.end());
  }
  std::vector<int> plain = columns;
  std::erase_if(plain, [&](int column) { return taken.contains(column); });
  return plain;
}

std::vector<int> Terms::columns_read() const {
  std::vector<int> read = columns;
  if (offset) {
    read.push_back(*offset);
  }
  for (const IndexedFactor& factor : indexed) {
    read.push_back(factor.level_column);
    if (factor.by_column) {
      read.push_back(*factor.by_column);
    }
  }
  for (const NeuralTerm& term : networks) {
    read.append_range(term.inputs);
  }
  return read;
}

void Terms::set_stand_ins_aside() {
  const auto first = penalised.end() - std::ranges::count(penalised, PenalisedTerm::Kind::kernel, &PenalisedTerm::kind);
  stand_ins.assign(first, penalised.end());
  penalised.erase(first, penalised.end());
  for (const PenalisedTerm& term : stand_ins) {
    columns.resize(columns.size() - term.columns.size());
    shared.resize(columns.size());
  }
}

void Terms::use_stand_ins() {
  for (PenalisedTerm& stand_in : stand_ins) {
    PenalisedTerm& term = *std::ranges::find(penalised, stand_in.name, &PenalisedTerm::name);
    columns.append_range(stand_in.columns);
    shared.resize(columns.size(), indexed[term.indexed.value()].shared);
    term = std::move(stand_in);
  }
  stand_ins.clear();
  std::erase_if(indexed, [](const IndexedFactor& factor) { return factor.binned; });
}

bool Terms::shares_any() const {
  return shared_intercept || std::ranges::count(shared, true) > 0 ||
         std::ranges::any_of(indexed, &IndexedFactor::shared);
}

}  // namespace cumix
