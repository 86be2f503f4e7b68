#include "host/model/linalg.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <cmath>

namespace cumix {
namespace {

Eigen::Map<Eigen::MatrixXd> view(Matrix& matrix) { return {matrix.data(), matrix.size(), matrix.size()}; }

}  // namespace

double norm(std::span<const double> x) {
  return Eigen::Map<const Eigen::VectorXd>(x.data(), std::ssize(x)).stableNorm();
}

void Matrix::transpose() {
  for (int column = 0; column < size_; ++column) {
    for (int row = 0; row < column; ++row) {
      std::swap((*this)(row, column), (*this)(column, row));
    }
  }
}

bool cholesky(Matrix& matrix, double shift) {
  auto entries = view(matrix);
  const Eigen::VectorXd diagonal = entries.diagonal();
  entries.diagonal().array() += shift;
  if (Eigen::LLT<Eigen::Ref<Eigen::MatrixXd>>(entries).info() == Eigen::Success && entries.diagonal().allFinite()) {
    return true;
  }
  entries.triangularView<Eigen::StrictlyLower>() = entries.transpose();
  entries.diagonal() = diagonal;
  return false;
}

// Most systems here have a few unknowns, where these loops beat a call of Eigen's panelled solver several times over.

void solve_lower(const Matrix& factor, std::span<double> x) {
  for (int j = 0; j < factor.size(); ++j) {
    if (x[j] != 0) {
      x[j] /= factor(j, j);
      add_scaled(x.subspan(j + 1), -x[j], factor.column(j).subspan(j + 1));
    }
  }
}

void solve_lower_transposed(const Matrix& factor, std::span<double> x) {
  for (int j = factor.size() - 1; j >= 0; --j) {
    x[j] = (x[j] - dot(x.subspan(j + 1), factor.column(j).subspan(j + 1))) / factor(j, j);
  }
}

Matrix inverse_from_factor(const Matrix& factor) {
  Matrix inverse(factor.size());
  const Eigen::Map<const Eigen::MatrixXd> lower(factor.data(), factor.size(), factor.size());
  auto entries = view(inverse);
  entries.setIdentity();
  lower.triangularView<Eigen::Lower>().solveInPlace(entries);
  lower.triangularView<Eigen::Lower>().transpose().solveInPlace(entries);
  return inverse;
}

Matrix operator*(const Matrix& left, const Matrix& right) {
  using View = Eigen::Map<const Eigen::MatrixXd>;
  Matrix result(left.size());
  view(result).noalias() = View(left.data(), left.size(), left.size()) * View(right.data(), left.size(), left.size());
  return result;
}

Matrix congruence(Matrix outer, const Matrix& inner) {
  const Matrix half = outer * inner;
  outer.transpose();
  return half * outer;
}

Matrix lower_factor(Matrix matrix) {
  if (cholesky(matrix)) {
    view(matrix).triangularView<Eigen::StrictlyUpper>().setZero();
  } else {
    view(matrix).setConstant(NAN);
  }
  return matrix;
}

Matrix lower_inverse(const Matrix& factor) {
  Matrix inverse(factor.size());
  for (int j = 0; j < factor.size(); ++j) {
    inverse(j, j) = 1;
    solve_lower(factor, inverse.column(j));
  }
  return inverse;
}

Vector eigen_decompose(Matrix& matrix) {
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(view(matrix));
  view(matrix) = solver.eigenvectors();
  return {solver.eigenvalues().begin(), solver.eigenvalues().end()};
}

Matrix gram(std::span<const double> array, std::size_t rows) {
  Matrix result(static_cast<int>(array.size() / rows));
  const Eigen::Map<const Eigen::MatrixXd> columns(array.data(), static_cast<Eigen::Index>(rows), result.size());
  auto entries = view(result);
  entries.selfadjointView<Eigen::Lower>().rankUpdate(columns.transpose());
  entries.triangularView<Eigen::StrictlyUpper>() = entries.transpose();
  return result;
}

}  // namespace cumix
