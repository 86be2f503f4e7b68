#include "host/model/stand_ins.hpp"

#include <algorithm>
#include <cmath>

namespace cumix {
namespace {

/// The smooth's functions at one point of the kernel term's grid.
Vector shapes_at(const PenalisedTerm& smooth, std::size_t point, std::size_t points) {
  const double x =
      std::lerp(smooth.axes[0].low, smooth.axes[0].high, static_cast<double>(point) / static_cast<double>(points - 1));
  Vector values(smooth.shapes.size());
  std::ranges::transform(smooth.shapes, values.begin(),
                         [&](const Expression& shape) { return evaluate_row(shape, &x); });
  return values;
}

/// Both vectors are the user's coefficients. Calls copy(in whole, in skeleton) for each run that both have, and
/// convert(smooth, lower values, upper values, the smooth's) for each kernel term.
template <class Copy, class Convert>
void pair_up(const Problem& whole, std::span<double> ours, const Problem& skeleton, std::span<double> theirs, Copy copy,
             Convert convert) {
  for (int predictor = 0; predictor < whole.layout.predictors.size(); ++predictor) {
    const Terms& terms = whole.structure.terms(whole.structure.roles[predictor]);
    const Predictor& own = whole.layout.predictors[predictor];
    const Predictor& other = skeleton.layout.predictors[predictor];
    const auto levels = [](std::span<double> all, const IndexedTerm& term) {
      return all.subspan(term.first_coefficient, term.levels);
    };
    std::size_t column = 1 + terms.columns.size();
    copy(ours.subspan(own.first_coefficient, column), theirs.subspan(other.first_coefficient, column));
    std::size_t term = 0;
    for (; term < other.indexed.size(); ++term) {
      copy(levels(ours, own.indexed[term]), levels(theirs, other.indexed[term]));
    }
    for (const PenalisedTerm& smooth : terms.stand_ins) {
      convert(smooth, levels(ours, own.indexed[term]), levels(ours, own.indexed[term + 1]),
              theirs.subspan(other.first_coefficient + column, smooth.columns.size()));
      column += smooth.columns.size();
      term += 2;
    }
  }
}

Vector held_coefficients(const Problem& problem) { return problem.map.to_user(Vector(problem.map.size())); }

}  // namespace

Vector from_skeleton(const Problem& whole, const Problem& skeleton, const Vector& theta) {
  Vector ours = held_coefficients(whole);
  Vector theirs = skeleton.map.to_user(theta);
  pair_up(
      whole, ours, skeleton, theirs,
      [](std::span<double> to, std::span<double> from) { std::ranges::copy(from, to.begin()); },
      [](const PenalisedTerm& smooth, std::span<double> lower, std::span<double> upper, std::span<double> slopes) {
        for (std::size_t point = 0; point < lower.size(); ++point) {
          lower[point] = dot(shapes_at(smooth, point, lower.size()), slopes);
        }
        std::ranges::copy(lower.subspan(1), upper.begin());
      });
  return whole.project(whole.map.standardised(whole.layout, ours));
}

Vector to_skeleton(const Problem& whole, const Problem& skeleton, const Vector& theta) {
  Vector ours = whole.map.to_user(theta);
  Vector theirs = held_coefficients(skeleton);
  pair_up(
      whole, ours, skeleton, theirs,
      [](std::span<double> from, std::span<double> to) { std::ranges::copy(from, to.begin()); },
      [](const PenalisedTerm& smooth, std::span<double> lower, std::span<double> /*upper*/, std::span<double> slopes) {
        Matrix squares(static_cast<int>(slopes.size()));
        for (std::size_t point = 0; point < lower.size(); ++point) {
          const Vector shapes = shapes_at(smooth, point, lower.size());
          add_scaled(slopes, lower[point], shapes);
          for (int j = 0; j < squares.size(); ++j) {
            add_scaled(squares.column(j), shapes[j], shapes);
          }
        }
        cholesky(squares, 1e-6);
        solve_lower(squares, slopes);
        solve_lower_transposed(squares, slopes);
      });
  return skeleton.project(skeleton.map.standardised(skeleton.layout, theirs));
}

void take_strengths(Problem& whole, const Problem& skeleton) {
  for (std::size_t index = 0; index < whole.penalties.size(); ++index) {
    const Penalty& own = whole.penalties[index];
    const auto twin = std::ranges::find_if(skeleton.penalties, [&](const Penalty& other) {
      return other.predictors[0] == own.predictors[0] && other.term->name == own.term->name &&
             (own.is_kernel() || other.term->columns == own.term->columns);
    });
    const Strength& theirs = skeleton.strengths.of[twin - skeleton.penalties.begin()];
    whole.strengths.of[index] = own.is_kernel() ? Strength{{0}, false, theirs.df} : theirs;
  }
  whole.strengths.tilt.assign(whole.map.size(), 0);
  for (int parameter = 0; parameter < skeleton.strengths.tilt.size(); ++parameter) {
    if (const Reported& entry = skeleton.map.reported()[parameter]; entry.column == Reported::intercept) {
      const Affine& intercept = whole.map.engine()[whole.layout.intercept(entry.predictors[0])];
      whole.strengths.tilt[intercept.terms[0].parameter] = skeleton.strengths.tilt[parameter];
    }
  }
}

}  // namespace cumix
