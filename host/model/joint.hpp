#pragma once

#include <vector>

#include "host/model/vector_response.hpp"
#include "kernels/layout.hpp"

namespace cumix {

/// Where the predictors of one component's vector are.
struct Members {
  int first = 0;
  int dimension = 1;
  int each = 2;  ///< For a column.
  bool correlated = false;

  [[nodiscard]] int location(int j) const { return first + each * j; }
  [[nodiscard]] int scale(int j) const { return location(j) + 1; }

  /// For earlier < later.
  [[nodiscard]] int rho(int later, int earlier) const {
    return location(dimension) + later * (later - 1) / 2 + earlier;
  }

  /// That of df or kappa.
  [[nodiscard]] int last() const { return correlated ? rho(dimension, 0) : location(dimension); }
};

/// A vector whose density comes from a Form, since all that it depends on is constant but perhaps the mean.
struct Joint {
  VectorKind kind = VectorKind::normal;
  int first_response = 0;
  FormShape shape;
  bool moving = false;  ///< Some component's mean has covariates.
  std::vector<Members> components = {};

  [[nodiscard]] int dimension() const { return components[0].dimension; }
  [[nodiscard]] bool elliptical() const { return kind <= VectorKind::student; }

  /// One past a component's last predictor.
  [[nodiscard]] int end(int k) const {
    return components[k].last() + (kind == VectorKind::student || kind == VectorKind::direction ? 1 : 0);
  }
};

/// The model with a predictor for every parameter. If it has joints, an engine gets it through a Lowering.
struct ModelLayout : Layout {
  std::vector<Joint> joints;
  std::vector<int> shapes;  ///< By network: into Design::networks, of which no predictor may use some.

  /// Null if the response is in none.
  [[nodiscard]] const Joint* joint_of(int response) const {
    for (const Joint& joint : joints) {
      if (response >= joint.first_response && response < joint.first_response + joint.dimension()) {
        return &joint;
      }
    }
    return nullptr;
  }

  /// Where a predictor's intercept is.
  [[nodiscard]] int intercept(int predictor) const { return predictors[predictor].first_coefficient; }

  /// The factors are by component, and then by response.
  [[nodiscard]] const Factor& factor(int component, int response) const {
    return factors[component * (factors.size() / components) + response];
  }

  [[nodiscard]] Members members(int component, const VectorResponse& vector) const {
    return {factor(component, vector.first).first_predictor, vector.dimension, vector.elliptical() ? 2 : 1,
            vector.correlated()};
  }
};

}  // namespace cumix
