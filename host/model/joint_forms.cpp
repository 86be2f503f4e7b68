#include "host/model/joint_forms.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "host/model/von_mises.hpp"
#include "kernels/families/category.hpp"

namespace cumix {
namespace {

/// One component of a joint, at some coefficients.
class Component {
 public:
  Component(const ModelLayout& layout, const Joint& joint, int component, std::span<const double> coefficients)
      : layout_(layout),
        joint_(joint),
        component_(component),
        members_(joint.components[component]),
        dimension_(members_.dimension),
        coefficients_(coefficients) {}

  void write_ellipse(std::span<double> constants, std::span<double> profile) const {
    const auto [ellipse, precision] = MeanFactors(layout_, joint_, component_, coefficients_);
    if (joint_.kind == VectorKind::student) {
      profile[0] = StudentConstant(dimension_, df()).value - ellipse.log_volume();
      profile[1] = (df() + dimension_) / 2;
    } else {
      constants[0] = ellipse.log_volume() + dimension_ * half_log_two_pi;
    }
    const Vector centre = this->centre();
    std::ranges::copy(centre, constants.begin() + 1);
    Vector whitened = centre;
    ellipse.whiten(whitened);
    const double root = std::sqrt(precision / 2);
    double* out = &constants[1 + dimension_];
    for (int j = 0; j < dimension_ && !members_.correlated; ++j) {
      *out++ = root * ellipse.inverse(j, j);
      *out++ = -root * whitened[j];
    }
    for (int first = 0; first < dimension_ && members_.correlated; first += panel_rows) {
      const int length = joint_.shape.row_length(first);
      for (int row = first; row < length; ++row) {
        out[row - first] = -root * whitened[row];
        for (int column = 0; column <= row; ++column) {
          out[(1 + column) * panel_rows + row - first] = root * ellipse.inverse(row, column);
        }
      }
      out += (1 + length) * panel_rows;
    }
  }

  void read_ellipse(const FormSums& sums) const {
    const auto [ellipse, precision] = MeanFactors(layout_, joint_, component_, coefficients_);
    const bool student = joint_.kind == VectorKind::student;
    Scatter scatter{student ? sums.profile[1] : -sums.profile[0],
                    -precision * sums.profile[0],
                    {sums.moments.begin(), sums.moments.begin() + dimension_},
                    {},
                    Matrix(members_.correlated ? dimension_ : 0)};
    scale(scatter.first, -precision);
    if (members_.correlated) {
      const Vector centre = this->centre();

      for (int j = 0; j < dimension_; ++j) {
        for (int i = 0; i <= j; ++i) {
          scatter.products(i, j) = scatter.products(j, i) =
              -precision * sums.moments[joint_.shape.row_sums(j) + i] - scatter.first[j] * centre[i];
        }
      }
    } else {
      scatter.squares.assign(sums.moments.begin() + dimension_, sums.moments.end());
      scale(scatter.squares, -precision);
    }
    const double mass = scatter.mass;
    const double distances = ellipse.add_derivatives(std::move(scatter), !joint_.moving, gradient, weights);
    if (student) {
      // Near the normal limit the score is a difference of far larger terms, whose rounding would promise gains for
      // ever.
      const double score = distances / 2 + df() / 2 * sums.profile[2] + mass * StudentConstant(dimension_, df()).slope;
      const bool lost = df() > 100 * dimension_ && std::fabs(score) < 8 * sums.epsilon * distances;
      // Roughly the information in log df. Without a floor, the corrections of L-BFGS would grow without end there.
      const double information = 1e-8 + 1 / (1.5 + 2 * df() * (df() + dimension_) / (dimension_ * (dimension_ + 6)));
      add(members_.last(), lost ? 0 : score, mass * information);
    }
  }

  void write_direction(std::span<double> constants, std::span<double> profile) const {
    const VonMises law(dimension_, std::exp(at(members_.last())));
    add_scaled(constants.subspan(1), law.kappa, natural());
    profile[0] = law.log_peak - law.kappa;
  }

  void read_direction(const FormSums& sums) const {
    const VonMises law(dimension_, std::exp(at(members_.last())));
    const Vector direction = natural();
    const double mass = sums.profile[1];
    const double along = dot(direction, sums.moments);
    const double length = norm(centre());
    const double information = mass * law.kappa * law.length;
    for (int j = 0; j < dimension_; ++j) {
      add(members_.location(j), law.kappa * (sums.moments[j] - along * direction[j]) / length, information);
    }
    const double half = 0.5 * (dimension_ - 1);
    add(members_.last(), law.kappa * (along - mass * law.length), information * half / std::hypot(half, law.kappa));
  }

  /// The rows hold 1 or -1, and the form is -log f.
  void write_binary(std::span<double> constants) const {
    for (int j = 0; j < dimension_; ++j) {
      const double logit = at(members_.location(j));
      const Chances<double> chances = split_by_logit(logit);
      constants[0] -= (chances.log_p + chances.log_q) / 2;
      constants[1 + j] = -logit / 2;
    }
  }

  void read_binary(const FormSums& sums) const {
    const double mass = -sums.profile[0];
    for (int j = 0; j < dimension_; ++j) {
      const Chances<double> chances = split_by_logit(at(members_.location(j)));
      const double ones = std::fmax(0, (mass - sums.moments[j]) / 2);
      const double zeros = std::fmax(0, (mass + sums.moments[j]) / 2);
      add(members_.location(j), ones * chances.q - zeros * chances.p,
          logit_weight(ones, ones + zeros, chances.p, chances.q));
    }
  }

  void write_levels(std::span<double> constants) const {
    const Vector chances = natural();
    for (int j = 0; j < dimension_; ++j) {
      constants[1 + j * slots_of_level()] = -std::log(std::fmax(chances[j], 1e-300));
      if (slots_of_level() > 1) {
        constants[1 + j * slots_of_level() + families::Category::constant] = -1;
      }
    }
  }

  void read_levels(const FormSums& sums) const {
    const Vector chances = natural();
    const double total = -(slots_of_level() > 1 ? sums.moments[families::Category::total] : sums.profile[0]);
    for (int j = 0; j < dimension_; ++j) {
      const double count = -sums.moments[j * slots_of_level()];
      add(members_.location(j), count - total * chances[j], logit_weight(count, total, chances[j], 1 - chances[j]));
    }
  }

  std::span<double> gradient;
  std::span<double> weights;

 private:
  [[nodiscard]] double at(int predictor) const { return coefficients_[layout_.intercept(predictor)]; }
  [[nodiscard]] double df() const { return student_df(at(members_.last())); }
  [[nodiscard]] int slots_of_level() const { return joint_.shape.dimension / dimension_; }
  [[nodiscard]] Vector natural() const { return natural_locations(layout_, joint_.kind, members_, coefficients_); }

  /// Zero if the means move.
  [[nodiscard]] Vector centre() const {
    return joint_.moving ? Vector(dimension_) : natural_locations(layout_, VectorKind::normal, members_, coefficients_);
  }

  void add(int predictor, double derivative, double weight) const {
    gradient[layout_.intercept(predictor)] += derivative;
    weights[predictor] += weight;
  }

  const ModelLayout& layout_;
  const Joint& joint_;
  int component_;
  Members members_;
  int dimension_;
  std::span<const double> coefficients_;
};

}  // namespace

Profile profile_of(const Joint& joint) {
  return joint.kind == VectorKind::student     ? Profile::student
         : joint.kind == VectorKind::direction ? Profile::direction
                                               : Profile::falling;
}

void write_form(const ModelLayout& layout, const Joint& joint, int component, std::span<const double> coefficients,
                std::span<double> constants, std::span<double> profile) {
  const Component own(layout, joint, component, coefficients);
  if (joint.elliptical()) {
    own.write_ellipse(constants, profile);
  } else if (joint.kind == VectorKind::direction) {
    own.write_direction(constants, profile);
  } else {
    joint.kind == VectorKind::bernoulli ? own.write_binary(constants) : own.write_levels(constants);
  }
}

void read_form(const ModelLayout& layout, const Joint& joint, int component, std::span<const double> coefficients,
               const FormSums& sums, std::span<double> gradient, std::span<double> weights) {
  Component own(layout, joint, component, coefficients);
  own.gradient = gradient;
  own.weights = weights;
  if (joint.elliptical()) {
    own.read_ellipse(sums);
  } else if (joint.kind == VectorKind::direction) {
    own.read_direction(sums);
  } else {
    joint.kind == VectorKind::bernoulli ? own.read_binary(sums) : own.read_levels(sums);
  }
}

MeanFactors::MeanFactors(const ModelLayout& layout, const Joint& joint, int component,
                         std::span<const double> coefficients)
    : ellipse(layout, joint.components[component], coefficients),
      precision(joint.kind == VectorKind::student
                    ? 2 / student_df(coefficients[layout.intercept(ellipse.members.last())])
                    : 1) {}

Vector natural_locations(const ModelLayout& layout, VectorKind kind, Members members,
                         std::span<const double> coefficients) {
  Vector values(members.dimension);
  for (int j = 0; j < members.dimension; ++j) {
    values[j] = coefficients[layout.intercept(members.location(j))];
  }
  if (kind == VectorKind::direction) {
    scale(values, 1 / norm(values));
  } else if (kind == VectorKind::multinomial) {
    std::ranges::transform(values, values.begin(),
                           [largest = std::ranges::max(values)](double logit) { return std::exp(logit - largest); });
    scale(values, 1 / std::accumulate(values.begin(), values.end(), 0.0));
  } else if (kind == VectorKind::bernoulli || kind == VectorKind::poisson) {
    const Link link = kind == VectorKind::poisson ? Link::log : Link::logit;
    std::ranges::transform(values, values.begin(), [&](double eta) { return inverse_link(link, eta); });
  }
  return values;
}

}  // namespace cumix
