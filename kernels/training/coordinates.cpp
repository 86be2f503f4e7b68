#include "kernels/training/coordinates.hpp"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>
#include <stdexcept>
#include <utility>

namespace cumix {
namespace {

/// Doubles in the widest lane, which is a pair of vectors.
constexpr int widest_lane = 16;

void require(bool holds, const char* contract) {
  if (!holds) {
    throw std::invalid_argument(contract);
  }
}

/// For each parameter, the first of those that the entries couple it with.
std::vector<int> find_blocks(std::span<const LossPenalty::Entry> entries, int size) {
  std::vector<int> first(size);
  std::iota(first.begin(), first.end(), 0);
  const auto root = [&](int parameter) {
    require(parameter >= 0 && parameter < size, "a penalty names a parameter that does not exist");
    while (first[parameter] != parameter) {
      parameter = first[parameter] = first[first[parameter]];
    }
    return parameter;
  };
  for (const LossPenalty::Entry& entry : entries) {
    const int a = root(entry.row);
    const int b = root(entry.column);
    if (entry.value != 0) {
      first[std::max(a, b)] = std::min(a, b);
    }
  }
  for (int parameter = 0; parameter < size; ++parameter) {
    first[parameter] = root(parameter);
  }
  return first;
}

struct Block {
  std::vector<int> parameters;
  Eigen::MatrixXd matrix;  ///< Its part of S, and later the eigenvectors.

  [[nodiscard]] Eigen::Index place(int parameter) const {
    return std::ranges::lower_bound(parameters, parameter) - parameters.begin();
  }

  /// Eigenvalues at the level of rounding become 0, or a huge penalty would reach into its own null space.
  void diagonalise(std::span<double> diagonal) {
    if (parameters.size() == 1) {
      require(matrix(0, 0) >= 0, "a quadratic penalty is not positive semi-definite");
      diagonal[parameters[0]] = std::exchange(matrix(0, 0), 1);
      return;
    }
    const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(matrix);
    const double rounding = static_cast<double>(matrix.rows()) * std::numeric_limits<double>::epsilon() *
                            solver.eigenvalues().cwiseAbs().maxCoeff();
    for (Eigen::Index j = 0; j < matrix.rows(); ++j) {
      const double value = solver.eigenvalues()[j];
      require(value >= -1e6 * rounding, "a quadratic penalty is not positive semi-definite");
      diagonal[parameters[j]] = value > rounding ? value : 0;
    }
    matrix = solver.eigenvectors();
  }
};

std::map<int, Block> collect_blocks(std::span<const LossPenalty::Entry> entries, std::span<const int> block_of) {
  std::map<int, Block> blocks;
  for (int parameter = 0; parameter < block_of.size(); ++parameter) {
    blocks[block_of[parameter]].parameters.push_back(parameter);
  }
  for (auto& [first, block] : blocks) {
    block.matrix.setZero(std::ssize(block.parameters), std::ssize(block.parameters));
  }
  for (const LossPenalty::Entry& entry : entries) {
    if (Block& block = blocks[block_of[entry.row]]; entry.value != 0) {
      // The solver reads the lower triangle.
      block.matrix(block.place(std::max(entry.row, entry.column)), block.place(std::min(entry.row, entry.column))) +=
          entry.value;
    }
  }
  return blocks;
}

}  // namespace

int Coordinates::stride_for(int parameters) { return divide_up(std::max(parameters, 1), widest_lane) * widest_lane; }

Coordinates::Coordinates(const TrainingRequest& request)
    : to_theta{request.map.columns}, stride(stride_for(request.map.columns)) {
  const LossPenalty& given = request.penalty;
  const int count = request.map.columns;
  require((given.linear.empty() || given.linear.size() == count) &&
              (request.decay.empty() || request.decay.size() == count),
          "a linear penalty or a decay needs an entry for each parameter");
  const std::vector<int> block_of = find_blocks(given.quadratic, count);
  std::map<int, Block> blocks = collect_blocks(given.quadratic, block_of);
  penalty.resize(3 * static_cast<std::size_t>(stride));
  for (auto& [first, block] : blocks) {
    block.diagonalise(penalty);
  }
  for (int parameter = 0; parameter < count; ++parameter) {
    const Block& block = blocks[block_of[parameter]];
    std::vector<SparseTerm> row;
    double decay = HUGE_VAL;
    for (const int other : block.parameters) {
      row.push_back({other, block.matrix(block.place(parameter), std::ssize(row))});
      decay = std::min(decay, request.decay.empty() ? 0 : request.decay[other]);
    }
    to_theta.add_row(row);
    penalty[2 * stride + parameter] = decay;
  }
  from_theta = to_theta.transposed();
  to_coefficients = request.map.after(to_theta);
  if (!given.linear.empty()) {
    std::ranges::copy(from_theta(given.linear), penalty.begin() + stride);
  }
  add_groups(given, block_of);
  if (members.empty() && std::ranges::count(penalty, 0.0) == std::ssize(penalty)) {
    penalty.clear();
  }
}

void Coordinates::add_groups(const LossPenalty& given, std::span<const int> block_of) {
  std::vector<int> group_of(size(), -1);
  for (const LossPenalty::Group& group : given.groups) {
    require(group.strength >= 0, "a group's strength is negative");
    if (group.strength == 0) {
      continue;
    }
    for (const int parameter : group.parameters) {
      require(parameter >= 0 && parameter < size() && group_of[parameter] < 0,
              "penalised groups overlap, or name a parameter that does not exist");
      group_of[parameter] = static_cast<int>(strengths.size());
      members.push_back(parameter);
    }
    group_starts.push_back(static_cast<int>(members.size()));
    strengths.push_back(group.strength);
  }
  for (int parameter = 0; parameter < size(); ++parameter) {
    require(group_of[parameter] == group_of[block_of[parameter]],
            "a penalised group has only a part of a block of the quadratic penalty");
  }
}

double Coordinates::penalty_at(std::span<const double> values) const {
  double total = 0;
  for (int i = 0; i < size() && !penalty.empty(); ++i) {
    total += (0.5 * penalty[i] * values[i] + penalty[stride + i]) * values[i];
  }
  for (std::size_t group = 0; group < strengths.size(); ++group) {
    double squares = 0;
    for (int at = group_starts[group]; at < group_starts[group + 1]; ++at) {
      squares += values[members[at]] * values[members[at]];
    }
    total += strengths[group] * std::sqrt(squares);
  }
  return total;
}

}  // namespace cumix
