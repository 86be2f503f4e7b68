#include "host/search/regression.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>

#include "host/model/penaliser.hpp"
#include "host/search/screening.hpp"

namespace cumix {

Regression::Regression(const Sample& sample, int predictor, std::span<const int> rows, Vector weights, double ridge)
    : sample_(sample),
      problem_(sample.objective().problem),
      predictor_(predictor),
      rows_(rows),
      weights_(std::move(weights)),
      mean_weight_(std::accumulate(weights_.begin(), weights_.end(), 0.0) / static_cast<double>(rows.size())),
      ridge_(ridge),
      entries_(problem_.structure.terms(problem_.structure.roles[predictor]).columns.size() + 1) {
  std::iota(entries_.begin(), entries_.end(), 0);
  for (const int column : lasso_columns(problem_, predictor)) {
    entries_[entry_of(column)] = -1;
  }
  std::erase(entries_, -1);
}

int Regression::entry_of(int column) const {
  const std::vector<int>& columns = problem_.layout.columns(predictor_);
  return 1 + static_cast<int>(std::ranges::find(columns, column) - columns.begin());
}

void Regression::admit(std::span<const int> columns) {
  std::ranges::transform(columns, std::back_inserter(entries_), [&](int column) { return entry_of(column); });
}

void Regression::add_penalties(std::span<const double> coefficients, double variance, Matrix& normal,
                               Vector& change) const {
  const auto engine = problem_.layout.coefficients_of(predictor_, std::span(problem_.map.engine()));
  std::map<int, int> places;
  for (int j = 1; j < entries_.size(); ++j) {
    std::ranges::for_each(engine[entries_[j]].terms, [&](const Affine::Term& term) { places[term.parameter] = j; });
  }
  Vector information(problem_.layout.predictors.size());
  information[predictor_] = static_cast<double>(rows_.size()) * mean_weight_ / variance;
  Penaliser(problem_, information).each_quadratic([&](int row, int column, double value) {
    if (places.contains(row)) {
      const double entry = value * variance / mean_weight_;
      normal(places[row], places[column]) += entry;
      change[places[row]] -= entry * coefficients[entries_[places[column]]];
    }
  });
}

void Regression::move(std::span<double> coefficients, std::span<const double> residuals, double variance) const {
  const std::vector<int>& columns = problem_.layout.columns(predictor_);
  const auto width = static_cast<int>(entries_.size());
  if (width == 1) {
    coefficients[0] += dot(weights_, residuals) / (mean_weight_ * static_cast<double>(rows_.size()));
    return;
  }
  Matrix normal(width);
  problem_.add_gram(problem_.layout.predictors[predictor_].block, entries_, ridge_, normal);
  normal(0, 0) = 0;
  Vector change(width);
  constexpr std::size_t strip = 512;
  Vector array;
  for (std::size_t first = 0; first < rows_.size(); first += strip) {
    const std::span<const int> some = rows_.subspan(first, std::min(strip, rows_.size() - first));
    array.resize(some.size() * (width + 1));
    for (std::size_t i = 0; i < some.size(); ++i) {
      array[i] = std::sqrt(weights_[first + i] / mean_weight_);
      array[width * some.size() + i] = array[i] * residuals[first + i];
    }
    for (int j = 1; j < width; ++j) {
      const std::span<const double> x = sample_.slot(columns[entries_[j] - 1]);
      for (std::size_t i = 0; i < some.size(); ++i) {
        array[j * some.size() + i] = array[i] * x[some[i]];
      }
    }
    const Matrix products = gram(array, some.size());
    for (int j = 0; j < width; ++j) {
      add_scaled(normal.column(j), 1, products.column(j));
    }
    add_scaled(change, 1, products.column(width));
  }
  if (!problem_.penalties.empty()) {
    add_penalties(coefficients, variance, normal, change);
  }
  if (cholesky(normal, 1e-12 * static_cast<double>(rows_.size()))) {
    solve_lower(normal, change);
    solve_lower_transposed(normal, change);
    for (int j = 0; j < width; ++j) {
      coefficients[entries_[j]] += change[j];
    }
  }
}

}  // namespace cumix
