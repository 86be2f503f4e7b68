#include "host/model/ellipse.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/math/special.hpp"

namespace cumix {

Ellipse::Ellipse(const ModelLayout& layout, Members members, std::span<const double> coefficients)
    : members(members), layout_(layout), scales_(members.dimension) {
  for (int j = 0; j < members.dimension; ++j) {
    scales_[j] = std::exp(coefficients[layout.intercept(members.scale(j))]);
  }
  if (!members.correlated) {
    return;
  }
  correlation_ = Matrix(members.dimension);
  for (int j = 0; j < members.dimension; ++j) {
    correlation_(j, j) = 1;
    for (int i = 0; i < j; ++i) {
      correlation_(i, j) = correlation_(j, i) = std::tanh(coefficients[layout.intercept(members.rho(j, i))]);
    }
  }
  factor_ = lower_factor(correlation_);
  for (int j = 0; j < members.dimension; ++j) {
    std::ranges::transform(factor_.column(j), scales_, factor_.column(j).begin(), std::multiplies());
  }
  inverse_ = lower_inverse(factor_);
}

double Ellipse::log_volume() const {
  double sum = 0;
  for (int j = 0; j < members.dimension; ++j) {
    sum += std::log(factor(j, j));
  }
  return sum;
}

void Ellipse::whiten(std::span<double> x) const {
  if (members.correlated) {
    solve_lower(factor_, x);
  } else {
    std::ranges::transform(x, scales_, x.begin(), std::divides());
  }
}

void Ellipse::unwhiten(std::span<double> x) const {
  for (int j = members.dimension - 1; j >= 0; --j) {
    if (members.correlated) {
      add_scaled(x.subspan(j + 1), x[j], factor_.column(j).subspan(j + 1));
    }
    x[j] *= factor(j, j);
  }
}

void Ellipse::solve(std::span<double> x) const {
  whiten(x);
  members.correlated ? solve_lower_transposed(factor_, x) : whiten(x);
}

// With W = L^-1 and the products S, twice the derivative by Sigma is G = W' (W S W' - mass I) W.
double Ellipse::add_derivatives(Scatter scatter, bool with_means, std::span<double> gradient,
                                std::span<double> weights) const {
  const int dimension = members.dimension;
  const auto add = [&](int predictor, double derivative, double weight) {
    gradient[layout_.intercept(predictor)] += derivative;
    weights[predictor] += weight;
  };
  solve(scatter.first);
  for (int j = 0; j < dimension && with_means; ++j) {
    add(members.location(j), scatter.first[j], scatter.precision * inverse(j, j) * inverse(j, j));
  }
  double distances = 0;
  if (!members.correlated) {
    for (int j = 0; j < dimension; ++j) {
      const double distance = scatter.squares[j] / scales_[j] / scales_[j];
      add(members.scale(j), distance - scatter.mass, 2 * scatter.mass);
      distances += distance;
    }
    return distances;
  }
  Matrix excess = congruence(inverse_, scatter.products);
  for (int j = 0; j < dimension; ++j) {
    distances += excess(j, j);
    excess(j, j) -= scatter.mass;
  }
  const Matrix twice = congruence(transposed(inverse_), excess);
  for (int j = 0; j < dimension; ++j) {
    double by_scale = 0;
    for (int i = 0; i < dimension; ++i) {
      const double by_rho = twice(i, j) * scales_[i] * scales_[j];
      const double rho = correlation_(i, j);
      by_scale += by_rho * rho;
      if (i < j) {
        add(members.rho(j, i), by_rho * (1 - rho) * (1 + rho), scatter.mass);
      }
    }
    add(members.scale(j), by_scale, 2 * scatter.mass);
  }
  return distances;
}

// With a = df / 2 and b = d / 2 it is log(Gamma(a + b) / Gamma(a)) - b log(2 pi a), whose large terms cancel here.
StudentConstant::StudentConstant(int dimension, double df) {
  const double a = df / 2;
  const double b = 0.5 * dimension;
  const GammaRemainder<double> upper = gamma_remainder(a + b);
  const GammaRemainder<double> lower = gamma_remainder(a);
  const double log_ratio = std::log1p(b / a);
  value = upper.value - lower.value + (a + b) * log_ratio - b - dimension * half_log_two_pi;
  slope = a * (upper.slope - lower.slope + log_ratio) - b;
}

double student_df(double log_df) { return std::exp(std::min(log_df, 35.0)); }

}  // namespace cumix
