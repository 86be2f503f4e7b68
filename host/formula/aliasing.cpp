#include "host/formula/aliasing.hpp"

#include <cmath>
#include <limits>
#include <utility>

// A Cholesky factorisation of the correlations, one row at a time, that passes over dependent columns. A row's pivot is
// the share of its column's variance that the earlier columns leave unexplained.

namespace cumix::formula {
namespace {

/// Correlations carry errors near 1e-15, which the coefficients of a dependency magnify.
constexpr double least_share = 1e-11;

/// Variation below this share of a column's size is the rounding of its values, as in I(p + (1 - p)).
constexpr double rounding = 4 * std::numeric_limits<double>::epsilon();

double dot(const double* left, const double* right, std::size_t length) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (std::size_t i = 0; i < length; ++i) {
    sum += left[i] * right[i];
  }
  return sum;
}

class Basis {
 public:
  explicit Basis(const ColumnSums& sums) : sums_(&sums) {}

  /// The column's coordinates on the orthonormalised members.
  [[nodiscard]] std::vector<double> project(int column) const {
    const double* correlations = sums_->correlation.data() + column * sums_->mean.size();
    std::vector<double> row(members_.size());
    for (std::size_t i = 0; i < members_.size(); ++i) {
      row[i] = (correlations[members_[i]] - dot(factor_[i].data(), row.data(), i)) / factor_[i][i];
    }
    return row;
  }

  void add(int column, std::vector<double> row, double share) {
    row.push_back(std::sqrt(share));
    factor_.push_back(std::move(row));
    members_.push_back(column);
  }

  /// For a dependent column, x = c + sum of b[i] member[i]: whether c differs from 0.
  [[nodiscard]] bool needs_constant(int column, std::vector<double> row) const {
    double constant = sums_->mean[column];
    double size = std::abs(constant) + sums_->deviation[column];
    for (std::size_t i = members_.size(); i-- > 0;) {
      const double coefficient = row[i] / factor_[i][i];
      for (std::size_t j = 0; j < i; ++j) {
        row[j] -= coefficient * factor_[i][j];
      }
      const double standard_mean = sums_->mean[members_[i]] / sums_->deviation[members_[i]];
      constant -= coefficient * standard_mean * sums_->deviation[column];
      size += (std::abs(coefficient) + 1) * std::abs(standard_mean) * sums_->deviation[column];
    }
    return std::abs(constant) > 1e-10 * size;
  }

 private:
  const ColumnSums* sums_;
  std::vector<int> members_;
  std::vector<std::vector<double>> factor_;
};

}  // namespace

std::vector<bool> find_aliased(const ColumnSums& sums, std::span<const int> columns, bool intercept) {
  Basis basis(sums);
  bool has_constant = intercept;
  std::vector<bool> aliased;
  for (const int column : columns) {
    std::vector<double> row = basis.project(column);
    const double share = sums.correlation[column * (sums.mean.size() + 1)] - dot(row.data(), row.data(), row.size());
    const double noise = sums.deviation[column] > 0 ? rounding * sums.mean[column] / sums.deviation[column] : 1;
    if (share > least_share + noise * noise) {
      basis.add(column, std::move(row), share);
      aliased.push_back(false);
    } else {
      const bool stands_for_intercept = !has_constant && basis.needs_constant(column, std::move(row));
      has_constant = has_constant || stands_for_intercept;
      aliased.push_back(!stands_for_intercept);
    }
  }
  return aliased;
}

}  // namespace cumix::formula
