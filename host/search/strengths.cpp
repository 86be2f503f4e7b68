#include "host/search/strengths.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "host/model/penaliser.hpp"

namespace cumix {
namespace {

/// The relative strength at which a smooth on its own has so many degrees of freedom. With G its columns' mean squares
/// and m the eigenvalues of (G + S)^-1 G, they are the sum of m / (m + strength (1 - m)).
double strength_for_df(const Problem& problem, const Penalty& penalty, double df) {
  const std::vector<int>& columns = problem.layout.columns(penalty.predictors[0]);
  std::vector<int> entries;
  entries.reserve(penalty.term->columns.size());
  for (const int column : penalty.term->columns) {
    entries.push_back(1 + static_cast<int>(std::ranges::find(columns, column) - columns.begin()));
  }
  Matrix squares(static_cast<int>(entries.size()));
  problem.add_gram(problem.layout.predictors[penalty.predictors[0]].block, entries, 1, squares);
  Matrix total = squares;
  for (int j = 0; j < total.size(); ++j) {
    std::ranges::for_each(penalty.matrices, [&](const Matrix& own) { add_scaled(total.column(j), 1, own.column(j)); });
  }
  cholesky(total);
  for (int side = 0; side < 2; ++side) {
    for (int j = 0; j < total.size(); ++j) {
      solve_lower(total, squares.column(j));
    }
    squares.transpose();
  }
  const Vector shares = eigen_decompose(squares);
  double log_strength = -5;
  for (int halving = 0; halving < 12; ++halving) {
    double found = 0;
    for (const double share : shares) {
      found += share / (share + std::exp(log_strength) * std::fmax(0, 1 - share));
    }
    log_strength += std::ldexp(found > df ? 8 : -8, -halving);
  }
  return std::exp(log_strength);
}

Strength starting_strength(const Problem& problem, const Penalty& penalty, double rows, bool stiff) {
  const auto size = static_cast<double>(penalty.parameters.size());
  const auto unpenalised = static_cast<double>(penalty.null_space.size());
  const double affordable = rows / (8.0 * problem.k());
  switch (penalty.term->kind) {
    case PenalisedTerm::Kind::smooth: {
      const double usual = unpenalised + std::fmin((size - unpenalised) * (stiff ? 0.15 : 0.55), affordable);
      const double df = penalty.term->df > 0 ? std::fmin(penalty.term->df, stiff ? usual : size) : usual;
      return {Vector(penalty.strengths(), strength_for_df(problem, penalty, df)), true, df * penalty.share};
    }
    case PenalisedTerm::Kind::random: {
      const double strength = stiff ? 3 / size : 2 * problem.k() / rows;
      return {{strength}, true, size / (1 + strength * size) * penalty.share};
    }
    case PenalisedTerm::Kind::ridge: {
      const double strength = std::fmax(stiff ? 0.3 : 0.01, size / affordable - 1);
      return {{strength}, true, size / (1 + strength) * penalty.share};
    }
    default:
      // The largest of so many scores of noise, in standard errors.
      return {{(stiff ? 1 : 0.75) * std::sqrt(2 * std::log(size + 2))}, true};
  }
}

}  // namespace

Strengths starting_strengths(const Problem& problem, const Weighting& weighting, Suppleness way) {
  const double rows = weighting.total / std::fmin(1, weighting.mean);
  Strengths strengths;
  std::map<const PenalisedTerm*, Strength> known;
  for (const Penalty& penalty : problem.penalties) {
    const auto [entry, fresh] = known.try_emplace(penalty.term);
    if (!penalty.automatic()) {
      entry->second = {penalty.term->lambda, false, static_cast<double>(penalty.null_space.size())};
      scale(entry->second.values, lambda_scale(penalty, weighting.total));
    } else if (fresh) {
      entry->second = starting_strength(problem, penalty, rows, way == Suppleness::stiff);
    }
    strengths.of.push_back(entry->second);
  }
  return strengths;
}

Strengths absolute_strengths(const Problem& problem, std::span<const double> weights) {
  const Penaliser penaliser(problem, weights);
  Strengths strengths = problem.strengths;
  for (std::size_t index = 0; index < strengths.of.size(); ++index) {
    strengths.of[index] = {penaliser.strengths(index), false, strengths.of[index].df};
  }
  return strengths;
}

Strengths pooled_strengths(const Problem& problem, std::span<const double> weights) {
  const Penaliser penaliser(problem, weights);
  std::map<const PenalisedTerm*, Vector> weakest;
  for (std::size_t index = 0; index < problem.penalties.size(); ++index) {
    const Penalty& penalty = problem.penalties[index];
    Vector values = penaliser.strengths(index);
    scale(values, 1 / strength_scale(problem, penalty, weights));
    Vector& least = weakest.try_emplace(penalty.term, values).first->second;
    std::ranges::transform(least, values, least.begin(), [](double a, double b) { return std::fmin(a, b); });
  }
  Strengths strengths{problem.strengths.of};
  for (std::size_t index = 0; index < problem.penalties.size(); ++index) {
    if (const Penalty& penalty = problem.penalties[index]; penalty.automatic()) {
      strengths.of[index] = {weakest[penalty.term], true, strengths.of[index].df};
    }
  }
  return strengths;
}

}  // namespace cumix
