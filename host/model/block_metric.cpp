#include "host/model/block_metric.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <ranges>
#include <utility>

namespace cumix {
namespace {

using Place = BlockPattern::Place;

/// Calls solve(part) on the listed entries of x, which ascend.
template <class Solve>
void with_part(std::span<double> x, const std::vector<int>& listed, Solve solve) {
  if (listed.empty() || listed.back() - listed.front() + 1 == listed.size()) {
    solve(x.subspan(listed.empty() ? 0 : listed.front(), listed.size()));
    return;
  }
  Vector part(listed.size());
  std::ranges::transform(listed, part.begin(), [&](int parameter) { return x[parameter]; });
  solve(std::span(part));
  for (std::size_t i = 0; i < part.size(); ++i) {
    x[listed[i]] = part[i];
  }
}

BlockMetric weighted(const Problem& problem, const BlockMatrix::Fill& fill,
                     const std::function<double(int predictor, int levels)>& level_weight) {
  BlockMatrix matrix(problem, problem.map.pattern(), fill);
  for (int predictor = 0; predictor < problem.layout.predictors.size(); ++predictor) {
    for (const IndexedTerm& term : problem.layout.predictors[predictor].indexed) {
      matrix.add_levels(problem, term, [&](int /*level*/) { return level_weight(predictor, term.levels); });
    }
  }
  return BlockMetric(std::move(matrix));
}

}  // namespace

BlockMatrix::BlockMatrix(const Problem& problem, std::shared_ptr<const BlockPattern> pattern, const Fill& fill)
    : pattern_(std::move(pattern)) {
  blocks_.reserve(pattern_->clusters().size());
  for (const ParameterCluster& cluster : pattern_->clusters()) {
    blocks_.push_back({of_cluster(problem, *pattern_, cluster, fill), Vector(cluster.levels.size()),
                       std::vector<Vector>(cluster.levels.empty() ? 0 : cluster.parameters.size())});
    Matrix entry(cluster.lone ? 1 : 0);
    for (const int predictor : cluster.predictors | std::views::take(cluster.lone ? cluster.predictors.size() : 0)) {
      const int parameter = problem.map.engine()[problem.layout.intercept(predictor)].terms[0].parameter;
      entry(0, 0) = 0;
      fill(predictor, std::array{0}, entry);
      add(parameter, parameter, entry(0, 0));
    }
  }
}

BlockMatrix::BlockMatrix(const Matrix& whole, const std::vector<bool>& free)
    : pattern_(std::make_shared<BlockPattern>(BlockPattern::whole(whole.size()).only(free))),
      blocks_{{Matrix(static_cast<int>(pattern_->clusters()[0].parameters.size()))}} {
  for (int column = 0; column < whole.size(); ++column) {
    for (int row = 0; row < whole.size(); ++row) {
      add(row, column, whole(row, column));
    }
  }
}

void BlockMatrix::add(int row, int column, double value) {
  const Place left = pattern_->place(row);
  const Place right = pattern_->place(column);
  if (left.cluster < 0 || left.cluster != right.cluster) {
    return;
  }
  Block& block = blocks_[left.cluster];
  if (!left.level && !right.level) {
    block.dense(left.index, right.index) += value;
  } else if (row == column) {
    block.diagonal[left.index] += value;
  } else if (!left.level) {
    block.cross[left.index].resize(block.diagonal.size());
    block.cross[left.index][right.index] += value;
  }
}

Matrix BlockMatrix::of_cluster(const Problem& problem, const BlockPattern& pattern, const ParameterCluster& cluster,
                               const Fill& fill) {
  struct Share {
    int entry;
    int index;
    double weight;
  };
  Matrix total(static_cast<int>(cluster.parameters.size()));
  if (cluster.lone) {
    return total;
  }
  for (const int predictor : cluster.predictors) {
    const std::span<const Affine> rows = problem.layout.coefficients_of(predictor, std::span(problem.map.engine()));
    std::vector<int> entries;
    std::vector<Share> shares;
    entries.reserve(total.size());
    shares.reserve(total.size());
    for (int j = 0; j < rows.size(); ++j) {
      for (const Affine::Term& term : rows[j].terms) {
        if (const Place place = pattern.place(term.parameter); place.cluster >= 0) {
          entries.resize(entries.size() + (entries.empty() || entries.back() != j ? 1 : 0), j);
          shares.push_back({static_cast<int>(entries.size()) - 1, place.index, term.weight});
        }
      }
    }
    Matrix block(static_cast<int>(entries.size()));
    fill(predictor, entries, block);
    for (const Share& right : shares) {
      const std::span<double> column = total.column(right.index);
      for (const Share& left : shares) {
        column[left.index] += left.weight * right.weight * block(left.entry, right.entry);
      }
    }
  }
  return total;
}

void BlockMatrix::add_levels(const Problem& problem, const IndexedTerm& term,
                             const std::function<double(int)>& weight) {
  for (int level = 0; level < term.levels; ++level) {
    for (const Affine::Term& own : problem.map.engine()[term.first_coefficient + level].terms) {
      add(own.parameter, own.parameter, weight(level));
    }
  }
}

void BlockMatrix::add_cross(const Problem& problem, int coefficient, const IndexedTerm& term, double factor,
                            std::span<const double> values) {
  for (const Affine::Term& dense : problem.map.engine()[coefficient].terms) {
    for (int level = 0; level < term.levels; ++level) {
      for (const Affine::Term& own : problem.map.engine()[term.first_coefficient + level].terms) {
        add(dense.parameter, own.parameter, factor * dense.weight * values[level]);
      }
    }
  }
}

void BlockMetric::factor(Matrix& matrix) {
  // Rounding, or a component with no rows at some level of a factor, can leave a block singular.
  double largest = 1e-300;
  for (int j = 0; j < matrix.size(); ++j) {
    largest = std::fmax(largest, matrix(j, j));
  }
  for (const double ridge : {0.0, 1e-15, 1e-12, 1e-9, 1e-6, 1e-3}) {
    if (cholesky(matrix, ridge * largest)) {
      return;
    }
  }
  matrix = Matrix(matrix.size());
  cholesky(matrix, std::fmin(largest, 1e300));
}

// With D the diagonal and C the cross, L has the root of D, C over that root, and the factor of the Schur complement.
BlockMetric::BlockMetric(BlockMatrix matrix) : factor_(std::move(matrix)) {
  for (auto& [dense, diagonal, cross] : factor_.blocks_) {
    std::ranges::transform(diagonal, diagonal.begin(),
                           [](double entry) { return std::sqrt(std::fmax(entry, 1e-300)); });
    for (int j = 0; j < cross.size(); ++j) {
      std::ranges::transform(cross[j], diagonal, cross[j].begin(), std::divides());
      for (int i = 0; i <= j && !cross[j].empty(); ++i) {
        dense(i, j) = dense(j, i) -= dot(cross[i], cross[j]);
      }
    }
    factor(dense);
  }
}

BlockMetric BlockMetric::of_predictors(const Problem& problem, std::span<const double> weights) {
  return weighted(
      problem,
      [&](int predictor, std::span<const int> entries, Matrix& block) {
        problem.add_gram(problem.layout.predictors[predictor].block, entries, weights[predictor], block);
      },
      [&](int predictor, int levels) { return weights[predictor] / levels; });
}

BlockMetric BlockMetric::of_coefficients(const Problem& problem) {
  return weighted(
      problem,
      [](int /*predictor*/, std::span<const int> /*entries*/, Matrix& block) {
        for (int j = 0; j < block.size(); ++j) {
          block(j, j) = 1;
        }
      },
      [](int /*predictor*/, int /*levels*/) { return 1; });
}

template <class Solve>
void BlockMetric::each_cluster(std::span<double> x, Solve solve_cluster) const {
  const BlockPattern& pattern = *factor_.pattern_;
  for (std::size_t c = 0; c < factor_.blocks_.size(); ++c) {
    with_part(x, pattern.clusters()[c].parameters, [&](std::span<double> dense) {
      with_part(x, pattern.clusters()[c].levels,
                [&](std::span<double> levels) { solve_cluster(factor_.blocks_[c], dense, levels); });
    });
  }
  for (const int parameter : pattern.left_out()) {
    x[parameter] = 0;
  }
}

void BlockMetric::whiten(std::span<double> x) const {
  each_cluster(x, [](const BlockMatrix::Block& block, std::span<double> dense, std::span<double> levels) {
    std::ranges::transform(levels, block.diagonal, levels.begin(), std::divides());
    for (std::size_t j = 0; j < block.cross.size(); ++j) {
      dense[j] -= dot(block.cross[j], levels);
    }
    solve_lower(block.dense, dense);
  });
}

void BlockMetric::unwhiten(std::span<double> x) const {
  each_cluster(x, [](const BlockMatrix::Block& block, std::span<double> dense, std::span<double> levels) {
    solve_lower_transposed(block.dense, dense);
    for (std::size_t j = 0; j < block.cross.size(); ++j) {
      add_scaled(levels.first(block.cross[j].size()), -dense[j], block.cross[j]);
    }
    std::ranges::transform(levels, block.diagonal, levels.begin(), std::divides());
  });
}

void BlockMetric::solve(std::span<double> x) const {
  whiten(x);
  unwhiten(x);
}

void BlockMetric::whiten(Matrix& information) const {
  for (int side = 0; side < 2; ++side) {
    for (int j = 0; j < information.size(); ++j) {
      whiten(information.column(j));
    }
    information.transpose();
  }
}

std::function<double(int, int)> BlockMetric::inverse() const {
  std::vector<BlockMatrix::Block> blocks;
  for (const auto& [dense, diagonal, cross] : factor_.blocks_) {
    BlockMatrix::Block& block = blocks.emplace_back(BlockMatrix::Block{inverse_from_factor(dense), diagonal});
    Vector column(cross.size());
    for (std::size_t level = 0; level < diagonal.size(); ++level) {
      std::ranges::transform(cross, column.begin(), [&](const Vector& row) { return row.empty() ? 0 : row[level]; });
      solve_lower(dense, column);
      block.diagonal[level] = (1 + dot(column, column)) / (diagonal[level] * diagonal[level]);
    }
  }
  return [pattern = factor_.pattern_, blocks = std::move(blocks)](int row, int column) {
    const Place left = pattern->place(row);
    const Place right = pattern->place(column);
    return left.cluster < 0 || left.cluster != right.cluster ? 0
           : !left.level && !right.level                     ? blocks[left.cluster].dense(left.index, right.index)
           : row == column                                   ? blocks[left.cluster].diagonal[left.index]
                                                             : 0;
  };
}

}  // namespace cumix
