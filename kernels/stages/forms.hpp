#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/math/special.hpp"

// A form is one number that a component makes of a whole vector y: c + a'y, or c + |W (y - centre)|^2. It takes the
// place of a predictor, and a ProfileStage turns it into a log density. Backward, with g the derivative by that number,
// it sums the moments of y from which the host gets every other derivative.

namespace cumix {

/// A triangular W is stored, and multiplied, so many rows at a time.
inline constexpr int panel_rows = 4;

/// Values that lie `stride` apart.
template <class V>
struct Spaced {
  V* first;
  std::ptrdiff_t stride;

  CUMIX_LANE V& operator[](int index) const { return first[index * stride]; }
};

/// What the forms of all components for one vector have in common.
///
/// A form's constants start with c. If it is linear, a follows. Otherwise the centre does, and then W with the
/// intercepts -W centre. A diagonal W has a weight and an intercept for each coordinate. A triangular one has panels,
/// each with its intercepts and then its columns, padded with zeros.
///
/// Its sums start with those of g (y - centre). A diagonal form's squares follow, and a triangular one's rows of
/// g (y - centre) y', each to the end of its panel. Centring one side keeps as many digits as the stored y has.
struct FormShape {
  enum class Kind : std::uint8_t { linear, diagonal, triangular };

  Kind kind = Kind::linear;
  int dimension = 0;
  int first_data = 0;  ///< The slots of y.
  int data_stride = 1;

  [[nodiscard]] CUMIX_LANE int panels() const { return divide_up(dimension, panel_rows); }

  /// The columns of W that are stored for a row.
  [[nodiscard]] CUMIX_LANE int row_length(int row) const {
    const int end = (row / panel_rows + 1) * panel_rows;
    return end < dimension ? end : dimension;
  }

  /// Where a row of the triangle starts among the sums.
  [[nodiscard]] CUMIX_LANE int row_sums(int row) const {
    const int panel = row / panel_rows;
    return dimension + panel_rows * panel_rows * panel * (panel + 1) / 2 + row % panel_rows * row_length(row);
  }

  [[nodiscard]] CUMIX_LANE int sums() const {
    return kind == Kind::linear     ? dimension
           : kind == Kind::diagonal ? 2 * dimension
                                    : row_sums(dimension - 1) + dimension;
  }

  [[nodiscard]] CUMIX_LANE int constants() const {
    const int triangle = panel_rows * (panels() + dimension + panel_rows * panels() * (panels() - 1) / 2);
    return 1 + dimension + (kind == Kind::linear ? 0 : kind == Kind::diagonal ? 2 * dimension : triangle);
  }
};

/// One component's form.
struct FormMember {
  int line = 0;  ///< Its value, and later g.
  /// If its centre differs between rows: the first of the lines that hold that. They come to hold y - centre, which
  /// stands for y from then on, and at last g times that.
  int means = -1;
  int first_constant = 0;
};

/// z = the rows from `first` on of W (y - centre). `weights` moves on to the next panel.
template <class V, class Values, class Real>
CUMIX_LANE void multiply_panel(const FormShape& shape, int first, Values y, const Real*& weights, V (&z)[panel_rows]) {
  CUMIX_ALWAYS_UNROLL
  for (int r = 0; r < panel_rows; ++r) {
    z[r] = V(weights[r]);
  }
  weights += panel_rows;
  for (int i = 0, end = shape.row_length(first); i < end; ++i, weights += panel_rows) {
    const V& value = y[i];
    CUMIX_ALWAYS_UNROLL
    for (int r = 0; r < panel_rows; ++r) {
      z[r] = z[r] + V(weights[r]) * value;
    }
  }
}

template <class V, class Values, class Real>
CUMIX_LANE V triangular_form(const FormShape& shape, Values y, const Real* constants) {
  const Real* weights = constants + 1 + shape.dimension;
  V sum(constants[0]);
  for (int first = 0; first < shape.dimension; first += panel_rows) {
    V z[panel_rows];
    multiply_panel(shape, first, y, weights, z);
    sum = sum + ((z[0] * z[0] + z[1] * z[1]) + (z[2] * z[2] + z[3] * z[3]));
  }
  return sum;
}

/// Linear or diagonal forms of several components, which share the reading of y.
template <FormShape::Kind kind, int count, class V, class Values, class Real>
CUMIX_LANE void flat_forms(int dimension, Values y, const Real* const* constants, V (&sums)[count]) {
  CUMIX_ALWAYS_UNROLL
  for (int m = 0; m < count; ++m) {
    sums[m] = V(constants[m][0]);
  }
  for (std::ptrdiff_t j = 0; j < dimension; ++j) {
    const V& value = y[j];
    CUMIX_ALWAYS_UNROLL
    for (int m = 0; m < count; ++m) {
      if constexpr (kind == FormShape::Kind::linear) {
        sums[m] = sums[m] + V(constants[m][1 + j]) * value;
      } else {
        const Real* const pair = constants[m] + 1 + dimension + 2 * j;
        const V z = V(pair[0]) * value + V(pair[1]);
        sums[m] = sums[m] + z * z;
      }
    }
  }
}

/// Adds g times the form's derivative by each coordinate of y to `out`.
template <class V, class Values, class Real, class Out>
CUMIX_LANE void add_form_slopes(const FormShape& shape, Values y, const Real* constants, V g, Out out) {
  const Real* weights = constants + 1 + shape.dimension;
  if (shape.kind != FormShape::Kind::triangular) {
    for (int j = 0; j < shape.dimension; ++j) {
      const V slope = shape.kind == FormShape::Kind::linear
                          ? V(constants[1 + j])
                          : V(2 * weights[2 * j]) * (V(weights[2 * j]) * y[j] + V(weights[2 * j + 1]));
      out[j] = out[j] + g * slope;
    }
    return;
  }
  for (int first = 0; first < shape.dimension; first += panel_rows) {
    const Real* column = weights + panel_rows;
    V z[panel_rows];
    multiply_panel(shape, first, y, weights, z);
    for (int i = 0; i < shape.row_length(first); ++i, column += panel_rows) {
      const V slope = V(column[0]) * z[0] + V(column[1]) * z[1] + V(column[2]) * z[2] + V(column[3]) * z[3];
      out[i] = out[i] + (g + g) * slope;
    }
  }
}

/// How a log density follows from a form v, and from the constant predictors a and b after it.
enum class Profile : std::uint8_t {
  falling,    ///< -v
  student,    ///< a - b log(1 + v)
  direction,  ///< a + v / |y|. The place of b takes the derivative by |y|^2.
};

constexpr int profile_lines(Profile profile) { return profile == Profile::falling ? 1 : 3; }

/// Like a family, adds the log density to the joint line, and replaces its predictors by their scores.
struct ProfileStage {
  Profile profile = Profile::falling;
  bool first = true;
  int line = 0;
  int joint = 0;
  int square = -1;  ///< The line of |y|^2.
  int weight = -1;  ///< If there is one, it gets minus the score of v: the weight of the row in a regression.

  template <class Work, class V>
  CUMIX_LANE void operator()(Work work, V /*weight*/) const {
    const V value = work[line];
    V log_density = -value;
    V score(-1);
    if (profile == Profile::student) {
      const V logarithm = log_near_one(V(1) + value, value);
      log_density = work[line + 1] - work[line + 2] * logarithm;
      score = -work[line + 2] * reciprocal(V(1) + value);
      work[line + 1] = V(1);
      work[line + 2] = -logarithm;
    } else if (profile == Profile::direction) {
      score = V(1) / sqrt(V(work[square]));
      log_density = work[line + 1] + value * score;
      work[line + 1] = V(1);
      work[line + 2] = V(-0.5) * (value * score) * (score * score);
    }
    work[joint] = first ? log_density : work[joint] + log_density;
    work[line] = score;
    if (weight >= 0) {
      work[weight] = -score;
    }
  }
};

/// All the mixing of a model whose components are nothing but one falling form, with the log of a constant weight in
/// it. Writes the row's term of the log-likelihood, and replaces each form by its g, which is minus w tau.
struct BareMixStage {
  int components = 0;
  int forms = 0;
  int log_density = 0;
  int posteriors = -1;  ///< If there are any, these lines get tau, in the rows that have weight.

  template <class Work, class V>
  CUMIX_LANE void operator()(Work work, V weight) const {
    V largest = -work[forms];
    for (int k = 1; k < components; ++k) {
      largest = max(largest, -work[forms + k]);
    }
    V total(0);
    for (int k = 0; k < components; ++k) {
      const V share = exp(-largest - work[forms + k]);
      work[forms + k] = share;
      total = total + share;
    }
    const auto counts = weight > V(0);
    const V inverse = reciprocal(total);
    const V factor = -weight * inverse;
    work[log_density] = select(counts, weight * (largest + log(total)), V(0));
    for (int k = 0; k < components; ++k) {
      if (posteriors >= 0) {
        work[posteriors + k] = select(counts, work[forms + k] * inverse, V(0));
      }
      work[forms + k] = select(counts, work[forms + k] * factor, V(0));
    }
  }
};

}  // namespace cumix
