#include "host/model/manifold.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include <numbers>
#include <ranges>
#include "kernels/stages/factor.hpp"

namespace cumix {
namespace {

bool all_zero(const std::vector<int>& parameters, std::span<const double> x) {
  return std::ranges::all_of(parameters, [&](int parameter) { return x[parameter] == 0; });
}

/// Whether a step or gradient has nothing for the cone. Leaving it alone then spares it even rounding.
bool leaves_alone(const Cone& cone, std::span<const double> x) {
  return all_zero(cone.entries, x) &&
         std::ranges::all_of(cone.means, [&](const auto& mean) { return all_zero(mean, x); });
}

/// expm(factor * matrix), for a symmetric one.
Matrix exponential_of(Matrix matrix, double factor) {
  const Vector eigenvalues = eigen_decompose(matrix);
  for (int j = 0; j < matrix.size(); ++j) {
    scale(matrix.column(j), std::exp(0.5 * factor * eigenvalues[j]));
  }
  return matrix * transposed(matrix);
}

/// A cone at one point.
class ConePoint {
 public:
  ConePoint(const Cone& cone, const Vector& theta) : cone_(cone), order_(cone.order), matrix_(order_) {
    for (int j = 0; j < order_; ++j) {
      matrix_(j, j) = cone.raw ? theta[entry(j, j)] : std::exp(2 * theta[entry(j, j)]);
      for (int i = 0; i < j; ++i) {
        matrix_(i, j) = matrix_(j, i) = cone.raw ? theta[entry(j, i)] : std::tanh(theta[entry(j, i)]) * sds(i, j);
      }
    }
    factor_ = lower_factor(matrix_);
  }

  [[nodiscard]] bool definite() const { return std::isfinite(factor_(0, 0)); }

  void to_frame(std::span<double> gradient) const {
    for (const std::vector<int>& mean : cone_.means) {
      for (int j = 0; j < order_; ++j) {
        for (int i = j + 1; i < order_; ++i) {
          gradient[mean[j]] += factor_(i, j) / root(j) * gradient[mean[i]];
        }
      }
    }
    Matrix by_matrix(order_);
    for (int j = 0; j < order_; ++j) {
      by_matrix(j, j) = gradient[entry(j, j)] / (cone_.raw ? 1 : 2 * matrix_(j, j));
      for (int i = 0; i < j; ++i) {
        const double rho = matrix_(i, j) / sds(i, j);
        const double half = gradient[entry(j, i)] / (cone_.raw ? 2 : 2 * (1 - rho) * (1 + rho) * sds(i, j));
        by_matrix(i, j) = by_matrix(j, i) = half;
        by_matrix(i, i) -= cone_.raw ? 0 : half * matrix_(i, j) / matrix_(i, i);
        by_matrix(j, j) -= cone_.raw ? 0 : half * matrix_(i, j) / matrix_(j, j);
      }
    }
    const Matrix whitened = congruence(transposed(factor_), by_matrix);
    each_entry([&](int j, int i) { gradient[entry(j, i)] = whitened(j, i) / unit(j, i, true); });
  }

  /// Where a step leads, in terms of the whitened coordinates at this point: the factor of the new matrix, and with a
  /// last row and column if it is augmented, so that it is M there.
  [[nodiscard]] Matrix end_of(const Matrix& whitened_step) const {
    const Matrix power = exponential_of(whitened_step, 1);
    Matrix result = power;
    if (cone_.augmented) {
      const double corner = power(order_, order_);
      for (int j = 0; j <= order_; ++j) {
        add_scaled(result.column(j), -power(order_, j) / corner, power.column(order_));
        result(order_, j) = result(j, order_) = j == order_ ? 1 : 0;
      }
    }
    result = lower_factor(std::move(result));
    for (int j = 0; j <= order_ && cone_.augmented; ++j) {
      result(j, order_) = power(j, order_) / std::sqrt(power(order_, order_));
    }
    return result;
  }

  void move(std::span<const double> step, double length, Vector& theta) const {
    Matrix whitened = read(step, false);
    scale({whitened.data(), static_cast<std::size_t>(whitened.size() * whitened.size())}, length);
    const Matrix end = end_of(whitened);
    for (const std::vector<int>& mean : cone_.means) {
      shift(mean, theta, [&](int j) {
        return cone_.augmented ? end(j, order_) / end(order_, order_) : length * step[mean[j]] / root(j);
      });
    }
    if (!all_zero(cone_.entries, step) || cone_.augmented) {
      const Matrix factor = factor_ * leading(end);
      write(factor * transposed(factor), theta);
    }
  }

  /// Parallel transport is E U E' with E = (S2 S1^-1)^(1/2). Between the two frames that is the rotation
  /// M2^-1 E M1 = end^-1 expm(A / 2).
  void transport(const Vector& step, std::span<Vector* const> steps, std::span<Vector* const> gradients) const {
    const Matrix whitened = read(step, false);
    const Matrix end = end_of(whitened);
    Matrix rotation = exponential_of(whitened, 0.5);
    const Matrix lower = leading(end);
    for (int j = 0; j < rotation.size(); ++j) {
      const std::span<double> column = rotation.column(j);
      if (cone_.augmented) {
        column[order_] /= end(order_, order_);
        add_scaled(column.first(order_), -column[order_], end.column(order_));
      }
      solve_lower(lower, column.first(order_));
    }
    ConePoint next = *this;
    next.factor_ = factor_ * lower;
    for (const bool gradient : {false, true}) {
      for (Vector* const vector : gradient ? gradients : steps) {
        next.unread(congruence(rotation, read(*vector, gradient)), gradient, *vector);
      }
    }
  }

  void write_units(Vector& units) const {
    each_entry([&](int j, int i) { units[entry(j, i)] = (i == j ? std::numbers::sqrt2 : 1) / unit(j, i, false); });
    for (const std::vector<int>& mean : cone_.means) {
      for (int j = 0; j < order_; ++j) {
        units[mean[j]] = root(j);
      }
    }
  }

  /// The new covariance is L (I + B - Q) L'. Q is the scatter that the means' steps remove, over the mass.
  void maximise(const Vector& theta, const Vector& gradient, const Vector& step, double mass,
                std::span<const double> ridge, Vector& next) const {
    Matrix whitened = leading(read(step, false));
    for (const std::vector<int>& mean : cone_.means) {
      for (int j = 0; j < order_; ++j) {
        next[mean[j]] = theta[mean[j]];
        for (int i = 0; i < order_; ++i) {
          whitened(i, j) -= gradient[mean[i]] * root(i) * step[mean[j]] / root(j) / mass;
        }
      }
      shift(mean, next, [&](int j) { return step[mean[j]] / root(j); });
    }

    for (int j = 0; j < order_; ++j) {
      whitened(j, j) += 1;
    }
    Matrix covariance = congruence(factor_, whitened);
    for (int j = 0; j < ridge.size(); ++j) {
      covariance(j, j) += ridge[j];
    }
    write(covariance, next);
  }

 private:
  [[nodiscard]] int entry(int j, int i) const { return cone_.entries[triangle_index(j, i)]; }
  [[nodiscard]] double sds(int i, int j) const { return std::sqrt(matrix_(i, i)) * std::sqrt(matrix_(j, j)); }
  [[nodiscard]] double root(int j) const { return factor_(j, j); }

  template <class Visit>
  void each_entry(Visit visit) const {
    for (int j = 0; j < order_; ++j) {
      for (int i = 0; i <= j; ++i) {
        visit(j, i);
      }
    }
  }

  /// An entry of B for a coordinate of 1; or of the matrix whose trace with B is a gradient's product with the step.
  [[nodiscard]] double unit(int j, int i, bool gradient) const {
    const double of_step = cone_.raw ? 1 / (root(i) * root(j)) : i == j ? 2 : 1;
    return gradient ? (i == j ? 1 : 0.5) / of_step : of_step;
  }

  /// Likewise for the border of an augmented one.
  [[nodiscard]] double border_unit(int j, bool gradient) const { return gradient ? root(j) / 2 : 1 / root(j); }

  [[nodiscard]] Matrix read(std::span<const double> x, bool gradient) const {
    Matrix result(order_ + (cone_.augmented ? 1 : 0));
    each_entry([&](int j, int i) { result(i, j) = result(j, i) = x[entry(j, i)] * unit(j, i, gradient); });
    for (int j = 0; j < order_ && cone_.augmented; ++j) {
      result(j, order_) = result(order_, j) = x[cone_.means[0][j]] * border_unit(j, gradient);
    }
    return result;
  }

  void unread(const Matrix& matrix, bool gradient, std::span<double> x) const {
    each_entry([&](int j, int i) { x[entry(j, i)] = matrix(j, i) / unit(j, i, gradient); });
    for (int j = 0; j < order_ && cone_.augmented; ++j) {
      x[cone_.means[0][j]] = matrix(j, order_) / border_unit(j, gradient);
    }
  }

  /// Without the border.
  [[nodiscard]] Matrix leading(const Matrix& matrix) const {
    Matrix result(order_);
    for (int j = 0; j < order_; ++j) {
      std::ranges::copy(matrix.column(j).first(order_), result.column(j).begin());
    }
    return result;
  }

  /// Adds L a to a mean.
  template <class Whitened>
  void shift(const std::vector<int>& mean, Vector& theta, Whitened a) const {
    for (int j = 0; j < order_; ++j) {
      const double own = a(j);
      for (int i = j; i < order_; ++i) {
        theta[mean[i]] += factor_(i, j) * own;
      }
    }
  }

  void write(const Matrix& matrix, Vector& theta) const {
    each_entry([&](int j, int i) {
      theta[entry(j, i)] = cone_.raw ? matrix(j, i)
                           : i == j  ? 0.5 * std::log(matrix(j, j))
                                     : std::atanh(matrix(j, i) / std::sqrt(matrix(i, i)) / std::sqrt(matrix(j, j)));
    });
  }

  const Cone& cone_;
  int order_;
  Matrix matrix_;
  Matrix factor_;
};

void project_on_tangent(const std::vector<int>& sphere, const Vector& theta, std::span<double> x) {
  double along = 0;
  std::ranges::for_each(sphere, [&](int parameter) { along += theta[parameter] * x[parameter]; });
  std::ranges::for_each(sphere, [&](int parameter) { x[parameter] -= along * theta[parameter]; });
}

void normalise(const std::vector<int>& sphere, Vector& theta) {
  double square = 0;
  std::ranges::for_each(sphere, [&](int parameter) { square += theta[parameter] * theta[parameter]; });
  std::ranges::for_each(sphere, [&](int parameter) {
    theta[parameter] = square > 0 ? theta[parameter] / std::sqrt(square) : parameter == sphere[0] ? 1 : 0;
  });
}

}  // namespace

std::vector<int> plain_parameters(const Structure& structure, const ModelLayout& layout, const ParameterMap& map,
                                  int predictor) {
  const Terms& terms = structure.terms(structure.roles[predictor]);
  std::vector<int> parameters;
  if (!terms.shares_any() && terms.penalised.empty() && terms.indexed.empty()) {
    for (const Affine& row : layout.coefficients_of(predictor, std::span(map.engine()))) {
      std::ranges::transform(row.terms, std::back_inserter(parameters), &Affine::Term::parameter);
    }
    std::ranges::sort(parameters);
    parameters.erase(std::ranges::unique(parameters).begin(), parameters.end());
  }
  return parameters;
}

Manifold::Manifold(const Structure& structure, const ModelLayout& layout, const ParameterMap& map) {
  const auto parameter_of = [&](int predictor) {
    return map.engine()[layout.intercept(predictor)].terms.at(0).parameter;
  };
  const auto parameters_from = [&](int first, int count) {
    return std::views::iota(first, first + count) | std::views::transform(parameter_of) |
           std::ranges::to<std::vector>();
  };
  std::map<int, Cone> cones;  // Both by their first parameter, since components may share one.
  std::set<std::vector<int>> spheres;
  for (const Joint& joint : layout.joints) {
    for (const Members& members : joint.components) {
      if (joint.kind == VectorKind::direction) {
        spheres.insert(parameters_from(members.first, members.dimension));
      }
      if (!members.correlated) {
        continue;
      }
      const auto [place, fresh] = cones.try_emplace(parameter_of(members.scale(0)), Cone{members.dimension});
      Cone& cone = place->second;
      const std::size_t earlier = cone.means.size();
      for (int j = 0; j < members.dimension; ++j) {
        if (fresh) {
          cone.entries.append_range(parameters_from(members.rho(j, 0), j));
          cone.entries.push_back(parameter_of(members.scale(j)));
        }
        const std::vector<int> own = plain_parameters(structure, layout, map, members.location(j));
        cone.means.resize(earlier + own.size());
        for (std::size_t c = 0; c < own.size(); ++c) {
          cone.means[earlier + c].push_back(own[c]);
        }
      }
      cone.augmented = fresh && cone.means.size() == 1 && layout.is_constant(members.first);
    }
  }
  for (const Factor& factor : layout.factors) {
    const Constraint& constraint = factor.family->traits.constraint;
    const std::vector<int> own = parameters_from(factor.first_predictor + constraint.first, constraint.count());
    if (constraint.kind == Constraint::Kind::sphere) {
      spheres.insert(own);
    } else if (constraint.kind == Constraint::Kind::positive_definite) {
      cones.try_emplace(own[0], Cone{constraint.size, own, true});
    }
  }
  cones_.assign_range(cones | std::views::values | std::views::as_rvalue);
  spheres_.assign_range(spheres);
}

void Manifold::to_frame(const Vector& theta, std::span<double> gradient) const {
  for (const Cone& cone : cones_) {
    if (!leaves_alone(cone, gradient)) {
      ConePoint(cone, theta).to_frame(gradient);
    }
  }
  for (const std::vector<int>& sphere : spheres_) {
    project_on_tangent(sphere, theta, gradient);
  }
}

Vector Manifold::move(const Vector& theta, std::span<const double> step, double length) const {
  Vector result = theta;
  add_scaled(result, length, step);
  for (const Cone& cone : cones_) {
    if (!leaves_alone(cone, step)) {
      for (const int parameter : cone.means | std::views::join) {
        result[parameter] = theta[parameter];
      }
      ConePoint(cone, theta).move(step, length, result);
    }
  }
  for (const std::vector<int>& sphere : spheres_) {
    if (!all_zero(sphere, step)) {
      normalise(sphere, result);
    }
  }
  return result;
}

void Manifold::transport(const Vector& theta, const Vector& step, std::span<Vector* const> steps,
                         std::span<Vector* const> gradients) const {
  for (const Cone& cone : cones_) {
    if (!leaves_alone(cone, step)) {
      ConePoint(cone, theta).transport(step, steps, gradients);
    }
  }
  Vector end = theta;
  add_scaled(end, 1, step);
  for (const std::vector<int>& sphere : spheres_) {
    normalise(sphere, end);
    for (const std::span<Vector* const> vectors : {steps, gradients}) {
      std::ranges::for_each(vectors, [&](Vector* vector) { project_on_tangent(sphere, end, *vector); });
    }
  }
}

Vector Manifold::units(const Vector& theta) const {
  Vector result(theta.size(), 1);
  for (const Cone& cone : cones_) {
    ConePoint(cone, theta).write_units(result);
  }
  return result;
}

void Manifold::settle(Vector& theta) const {
  for (const Cone& cone : cones_) {
    for (int round = 0; round < 40 && !ConePoint(cone, theta).definite(); ++round) {
      for (int j = 0; j < cone.order; ++j) {
        double& diagonal = theta[cone.entries[triangle_index(j, j)]];
        diagonal = cone.raw && !(diagonal > 0) ? 1 : diagonal;
        for (int i = 0; i < j; ++i) {
          theta[cone.entries[triangle_index(j, i)]] *= 0.7;
        }
      }
    }
  }
  for (const std::vector<int>& sphere : spheres_) {
    normalise(sphere, theta);
  }
}

void maximise_cone(const Cone& cone, const Vector& theta, const Vector& gradient, const Vector& step, double mass,
                   std::span<const double> ridge, Vector& next) {
  ConePoint(cone, theta).maximise(theta, gradient, step, mass, ridge, next);
}

}  // namespace cumix
