#pragma once

#include <cstddef>
#include <numeric>
#include <span>
#include <vector>

// The host's small dense algebra. Eigen does the work, in one translation unit, since it is slow to compile.

namespace cumix {

using Vector = std::vector<double>;

inline double dot(std::span<const double> a, std::span<const double> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

/// Safe from overflow and underflow.
double norm(std::span<const double> x);

/// y += factor * x
inline void add_scaled(std::span<double> y, double factor, std::span<const double> x) {
#pragma omp simd
  for (std::size_t i = 0; i < y.size(); ++i) {
    y[i] += factor * x[i];
  }
}

inline void scale(std::span<double> x, double factor) {
  for (double& entry : x) {
    entry *= factor;
  }
}

/// A square matrix, stored by columns.
class Matrix {
 public:
  explicit Matrix(int size = 0) : size_(size), entries_(static_cast<std::size_t>(size) * size) {}

  [[nodiscard]] int size() const { return size_; }
  double& operator()(int row, int column) { return entries_[static_cast<std::size_t>(column) * size_ + row]; }
  double operator()(int row, int column) const { return entries_[static_cast<std::size_t>(column) * size_ + row]; }
  std::span<double> column(int index) { return {&(*this)(0, index), static_cast<std::size_t>(size_)}; }
  [[nodiscard]] std::span<const double> column(int index) const {
    return std::span(entries_).subspan(static_cast<std::size_t>(index) * size_, size_);
  }
  double* data() { return entries_.data(); }
  [[nodiscard]] const double* data() const { return entries_.data(); }

  void transpose();

 private:
  int size_;
  Vector entries_;
};

/// Replaces the lower triangle of a symmetric matrix by L, with L L' = matrix + shift I. If that is not positive
/// definite, returns false and leaves the matrix as it was.
bool cholesky(Matrix& matrix, double shift = 0);

/// x <- L^-1 x, and x <- L'^-1 x, for the lower triangle L.
void solve_lower(const Matrix& factor, std::span<double> x);
void solve_lower_transposed(const Matrix& factor, std::span<double> x);

/// (L L')^-1, for the lower triangle L.
Matrix inverse_from_factor(const Matrix& factor);

Matrix operator*(const Matrix& left, const Matrix& right);

/// A B A'
Matrix congruence(Matrix outer, const Matrix& inner);

inline Matrix transposed(Matrix matrix) {
  matrix.transpose();
  return matrix;
}

/// The lower triangle L with L L' = matrix, and zeros above it. All is NaN if there is none.
Matrix lower_factor(Matrix matrix);

/// L^-1, for such a triangle.
Matrix lower_inverse(const Matrix& factor);

/// Replaces a symmetric matrix by its eigenvectors, as columns, and returns its eigenvalues in ascending order.
Vector eigen_decompose(Matrix& matrix);

/// A'A, for an array A of `rows` rows that is stored by columns.
Matrix gram(std::span<const double> array, std::size_t rows);

}  // namespace cumix
