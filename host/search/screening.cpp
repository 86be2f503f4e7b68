#include "host/search/screening.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace cumix {
namespace {

/// To mean 0 and length 1.
void normalise(Vector& values, bool squares) {
  if (squares) {
    std::ranges::transform(values, values.begin(), [](double value) { return value * value; });
  }
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
  std::ranges::transform(values, values.begin(), [&](double value) { return value - mean; });
  scale(values, 1 / (std::sqrt(dot(values, values)) + 1e-150));
}

}  // namespace

std::vector<int> lasso_columns(const Problem& problem, int predictor) {
  std::vector<int> columns;
  for (const PenalisedTerm& term : problem.structure.terms(problem.structure.roles[predictor]).penalised) {
    if (term.sparse()) {
      columns.insert(columns.end(), term.columns.begin(), term.columns.end());
    }
  }
  return columns;
}

std::vector<int> strongest_columns(const Sample& sample, std::span<const int> columns, std::span<const int> rows,
                                   Vector values, std::size_t most, double threshold, bool squares) {
  normalise(values, squares);
  std::vector<std::pair<double, int>> scores;
  const auto count = static_cast<double>(rows.size());
  for (const int column : columns) {
    const std::span<const double> all = sample.slot(column);
    double sum = 0;
    double square = 0;
    double product = 0;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const double x = squares ? all[rows[i]] * all[rows[i]] : all[rows[i]];
      sum += x;
      square += x * x;
      product += x * values[i];
    }
    const double score = product * std::sqrt(count / std::fmax(square - sum * sum / count, 1e-9 * square + 1e-300));
    if ((squares ? score : std::fabs(score)) >= threshold) {
      scores.emplace_back(std::fabs(score), column);
    }
  }
  std::ranges::sort(scores, std::greater());
  std::vector<int> strongest(std::min(most, scores.size()));
  std::transform(scores.begin(), scores.begin() + std::ssize(strongest), strongest.begin(),
                 [](const auto& entry) { return entry.second; });
  return strongest;
}

}  // namespace cumix
