#include "host/formula/design.hpp"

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

bool Terms::shares_any() const {
  return shared_intercept || std::ranges::count(shared, true) > 0 ||
         std::ranges::any_of(indexed, &IndexedFactor::shared);
}

}  // namespace cumix
