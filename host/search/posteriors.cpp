#include "host/search/posteriors.hpp"

namespace cumix {

Posteriors::Posteriors(const Sketcher& sketcher, const Vector& theta)
    : rows_(sketcher.sample.rows()), components_(sketcher.problem.components()) {
  std::vector<Output> outputs{{Output::Kind::log_density}};
  for (int k = 0; k < components_; ++k) {
    outputs.push_back({Output::Kind::posterior, k});
  }
  values_ = sketcher.sample.objective().outputs(theta, outputs);
  const std::span<const Row> starts = sketcher.sample.group_starts();
  for (std::size_t group = 1; group < starts.size(); ++group) {
    const Row size = starts[group] - starts[group - 1];
    scale(std::span(values_).subspan(starts[group - 1], size), 1 / static_cast<double>(size));
  }
}

std::vector<RowList> Posteriors::draw_groups(Draws& draws) const {
  std::vector<RowList> groups(components_);
  for (int row = 0; row < rows_; ++row) {
    double left = draws.uniform();
    int k = 0;
    while (k + 1 < components_ && (left -= of(k)[row]) > 0) {
      ++k;
    }
    groups[k].push_back(row);
  }
  return groups;
}

}  // namespace cumix
