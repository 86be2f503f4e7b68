#include "host/search/joint_sketch.hpp"

#include <algorithm>
#include <cmath>

#include "host/model/von_mises.hpp"

namespace cumix {
namespace {

class JointSketcher {
 public:
  JointSketcher(const Sketcher& sketcher, const Sketch& sketch, std::span<const int> rows,
                std::span<double> coefficients)
      : sketcher_(sketcher),
        layout_(sketcher.problem.layout),
        sketch_(sketch),
        rows_(rows),
        coefficients_(coefficients) {}

  /// A few imagined rows without correlation keep the matrix positive definite.
  void add_ellipse(const VectorResponse& vector, const Members& members) {
    if (vector.kind == VectorKind::student) {
      at(members.last()) = std::log(8);
    }
    if (!vector.correlated()) {
      return;
    }
    Vector array;
    for (int response = vector.first; response <= vector.last(); ++response) {
      array.append_range(sketcher_.residuals(sketch_, response, rows_));
      for (std::size_t i = 0; i < rows_.size(); ++i) {
        array[array.size() - rows_.size() + i] *= std::sqrt(sketcher_.sample.weight(rows_[i]));
      }
    }
    const Matrix products = gram(array, rows_.size());
    const double trust = std::fmax(0, 1 - 0.25 * vector.dimension / static_cast<double>(rows_.size()));
    for (int j = 0; j < vector.dimension; ++j) {
      for (int i = 0; i < j; ++i) {
        const double rho = products(i, j) / std::sqrt(products(i, i)) / std::sqrt(products(j, j));
        at(members.rho(j, i)) = std::isfinite(rho) ? std::atanh(trust * rho) : 0;
      }
    }
  }

  void add_direction(const Members& members) {
    double square = 0;
    for (int j = 0; j < members.dimension; ++j) {
      square += std::pow(at(members.location(j)), 2);
    }
    const auto rows = static_cast<double>(rows_.size());
    at(members.last()) = std::log(VonMises::concentration(
        members.dimension, std::fmax(1e-3, std::sqrt(square) * rows / (rows + 1e-3 + 1 / rows))));
  }

  /// The slopes stay those of the levels' shares, which differ enough between starts.
  void add_levels(const VectorResponse& vector, const Members& members) {
    const auto log_count = [&](int j) {
      const std::span<const double> counts = sketcher_.sample.slot(layout_.factor(0, vector.first + j).first_data);
      return std::log(mean_of([&](int row) { return counts[row]; }) +
                      0.5 / (static_cast<double>(rows_.size()) + vector.dimension));
    };
    const double baseline = log_count(0);
    for (int j = 0; j < vector.dimension; ++j) {
      at(members.location(j)) = log_count(j) - baseline;
    }
  }

  void add_users(const Factor& factor) {
    const FamilyTraits& traits = factor.family->traits;
    double mean[max_family_data];
    double variance[max_family_data];
    for (int j = 0; j < traits.columns; ++j) {
      const std::span<const double> y = sketcher_.sample.slot(factor.first_data + j);
      mean[j] = mean_of([&](int row) { return y[row]; });
      variance[j] = mean_of([&](int row) { return std::pow(y[row] - mean[j], 2); });
    }
    // With covariates, what counts is the scatter about the regression.
    const bool plain_location = traits.columns == 1 && traits.parameters[0].link == Link::identity;
    variance[0] = plain_location ? sketch_.parts[factor.response].variance : variance[0];
    double natural[max_family_parameters];
    for (int j = 0; j < traits.parameter_count; ++j) {
      natural[j] = inverse_link(traits.parameters[j].link, 0.0);
    }
    factor.family->hooks.start(mean, variance, natural);
    for (int j = 0; j < traits.parameter_count; ++j) {
      const int predictor = factor.first_predictor + j;
      const double eta = link_of(traits.parameters[j].link, natural[j]);
      if (std::isfinite(eta) && !layout_.predictors[predictor].link) {
        at(predictor) = j == 0 && plain_location ? at(predictor) + eta - mean[0] : eta;
      }
    }
  }

 private:
  [[nodiscard]] double& at(int predictor) const { return coefficients_[layout_.intercept(predictor)]; }

  template <class Value>
  [[nodiscard]] double mean_of(Value value) const {
    double sum = 0;
    std::ranges::for_each(rows_, [&](int row) { sum += sketcher_.sample.weight(row) * value(row); });
    return sum / sketcher_.weight_of(rows_);
  }

  const Sketcher& sketcher_;
  const ModelLayout& layout_;
  const Sketch& sketch_;
  std::span<const int> rows_;
  std::span<double> coefficients_;
};

}  // namespace

void sketch_jointly(const Sketcher& sketcher, const Sketch& sketch, std::span<const int> rows,
                    std::span<double> coefficients) {
  const Problem& problem = sketcher.problem;
  JointSketcher joint(sketcher, sketch, rows.empty() ? sketcher.open_rows() : rows, coefficients);
  for (const VectorResponse& vector : problem.structure.vectors) {
    const Members members = problem.layout.members(sketch.component, vector);
    if (vector.elliptical()) {
      joint.add_ellipse(vector, members);
    } else if (vector.kind == VectorKind::direction) {
      joint.add_direction(members);
    } else if (vector.kind == VectorKind::multinomial) {
      joint.add_levels(vector, members);
    }
  }
  for (int response = 0; response < sketch.parts.size(); ++response) {
    if (const Factor& factor = problem.layout.factor(sketch.component, response);
        factor.family->hooks.start != nullptr) {
      joint.add_users(factor);
    }
  }
}

}  // namespace cumix
