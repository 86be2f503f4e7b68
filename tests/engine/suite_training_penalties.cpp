// What every engine must do with penalties in mini-batch training. The loss is that of least squares, whose gradient a
// plain loop gives, and the tests check the conditions for a minimum.

#include <stdexcept>

#include "kernels/training/trainer.hpp"
#include "tests/engine/suite.hpp"

namespace cumix::testing {
namespace {

constexpr int slopes = 6;
constexpr Row rows = 128;

/// Each with a rate that suits it.
constexpr std::pair<Optimiser, double> optimisers[] = {
    {{.rule = Rule::sgd, .momentum = 0.4}, 0.3},
    {{.rule = Rule::adam, .momentum = 0.4, .memory = 0.999, .epsilon = 0.3}, 0.3},
    {{.rule = Rule::rmsprop, .momentum = 0.2, .memory = 0.9, .epsilon = 0.5}, 0.3},
    {{.rule = Rule::adagrad, .epsilon = 1}, 1.2},
    {{.rule = Rule::adadelta, .memory = 0.9, .epsilon = 1}, 0.6}};

/// One normal component with sigma fixed at 1. Theta is the intercept and the slopes.
class LeastSquares {
 public:
  LeastSquares() : problem_({{"normal"}, rows, slopes, false, true}) {
    const double truth[slopes] = {1, -0.75, 0, 0, 0.5, 0};
    for (Row row = 0; row < rows; ++row) {
      double& y = problem_.source.columns[slopes][row];
      y = 0.5 + y / 4;
      for (int j = 0; j < slopes; ++j) {
        y += truth[j] * problem_.source.columns[j][row];
      }
    }
    engine_ = EngineSuite::load(problem_);
  }

  /// The rate falls by `fall` in each epoch.
  [[nodiscard]] Standing train(const LossPenalty& penalty, std::pair<Optimiser, double> optimiser, Row batch_rows,
                               int epochs, double fall = 1) const {
    std::vector<int> free(1 + slopes);
    std::iota(free.begin(), free.end(), 0);
    const std::unique_ptr<Trainer> trainer =
        engine_->train({.layout = problem_.layout,
                        .map = selection(problem_.layout.coefficients, free).transposed(),
                        .total_weight = rows,
                        .batch_rows = batch_rows,
                        .optimiser = optimiser.first,
                        .penalty = penalty});
    Standing standing = trainer->start(std::vector<double>{0.1, 0.2, -0.3, 0.4, 0.5, -0.6, 0.7});
    for (int epoch = 0; epoch < epochs; ++epoch) {
      standing = trainer->epoch({1, Purpose::batches, static_cast<std::uint32_t>(epoch)},
                                optimiser.second * std::pow(fall, epoch));
    }
    return standing;
  }

  /// Of the mean loss, without a penalty.
  [[nodiscard]] std::vector<double> gradient(const std::vector<double>& theta) const {
    std::vector<double> result(theta.size());
    for (Row row = 0; row < rows; ++row) {
      const auto x = [&](int j) { return j == 0 ? 1 : problem_.source.columns[j - 1][row]; };
      double residual = -problem_.y(0, row);
      for (int j = 0; j <= slopes; ++j) {
        residual += theta[j] * x(j);
      }
      for (int j = 0; j <= slopes; ++j) {
        result[j] += residual * x(j) / rows;
      }
    }
    return result;
  }

 private:
  Problem problem_;
  std::unique_ptr<Engine> engine_;
};

/// lambda / 2 times the squared second differences of parameters 1 to 5.
LossPenalty roughness(double lambda) {
  constexpr double stencil[] = {1, -2, 1};
  LossPenalty penalty;
  for (int first = 1; first <= 3; ++first) {
    for (int i = 0; i < 3; ++i) {
      for (int j = 0; j <= i; ++j) {
        penalty.quadratic.push_back({first + j, first + i, lambda * stencil[i] * stencil[j]});
      }
    }
  }
  return penalty;
}

/// Checks that the gradient of the loss and of the penalty, or a subgradient, add up to 0, and the penalty's value.
void expect_minimum(const LeastSquares& model, const LossPenalty& penalty, const Standing& found) {
  constexpr double tolerance = 2e-4;
  const std::vector<double>& theta = found.theta;
  std::vector<double> gradient = model.gradient(theta);
  double value = 0;
  for (const auto& [row, column, entry] : penalty.quadratic) {
    gradient[row] += entry * theta[column];
    gradient[column] += row == column ? 0 : entry * theta[row];
    value += (row == column ? 0.5 : 1) * entry * theta[row] * theta[column];
  }
  for (std::size_t j = 0; j < penalty.linear.size(); ++j) {
    gradient[j] += penalty.linear[j];
    value += penalty.linear[j] * theta[j];
  }
  for (const auto& [parameters, strength] : penalty.groups) {
    double length = 0;
    double pull = 0;
    for (const int j : parameters) {
      length = std::hypot(length, theta[j]);
      pull = std::hypot(pull, gradient[j]);
    }
    value += strength * length;
    EXPECT_LT(pull, strength + tolerance);
    for (const int j : parameters) {
      gradient[j] = length == 0 ? 0 : gradient[j] + strength * theta[j] / length;
    }
  }
  for (std::size_t j = 0; j < theta.size(); ++j) {
    EXPECT_NEAR(gradient[j], 0, tolerance) << "parameter " << j;
  }
  EXPECT_NEAR(found.penalty, value, 1e-12);
}

LossPenalty sparse_penalty() {
  return {.quadratic = {{1, 1, 0.25}, {2, 2, 1}, {1, 2, 0.125}, {5, 5, 0.5}},
          .groups = {{{1, 2}, 0.2}, {{3, 4}, 0.25}, {{5}, 0.1}, {{6}, 0.2}}};
}

TEST_P(EngineSuite, EveryRuleFindsThePenalisedMinimum) {
  const LeastSquares model;
  LossPenalty smooth = roughness(0.3);
  smooth.quadratic.push_back({6, 6, 2});
  smooth.linear = {0.1, 0, -0.2, 0, 0, 0.3, 0.4};
  for (const auto& optimiser : optimisers) {
    SCOPED_TRACE(static_cast<int>(optimiser.first.rule));
    expect_minimum(model, smooth, model.train(smooth, optimiser, rows, 40));
    const Standing sparse = model.train(sparse_penalty(), optimiser, rows, 40);
    expect_minimum(model, sparse_penalty(), sparse);
    EXPECT_EQ(std::ranges::count(sparse.theta, 0.0), 3);
  }
}

TEST_P(EngineSuite, AHugePenaltyLeavesItsNullSpaceFree) {
  const LeastSquares model;
  for (const auto& optimiser : optimisers) {
    SCOPED_TRACE(static_cast<int>(optimiser.first.rule));
    const Standing found = model.train(roughness(1e18), optimiser, rows, 40);
    const std::vector<double> gradient = model.gradient(found.theta);
    double along_constant = 0;
    double along_line = 0;
    for (int j = 1; j <= 5; ++j) {
      EXPECT_NEAR(found.theta[j], found.theta[1] + (j - 1) * (found.theta[2] - found.theta[1]), 1e-12);
      along_constant += gradient[j];
      along_line += (j - 3) * gradient[j];
    }
    EXPECT_NEAR(along_constant, 0, 5e-4);
    EXPECT_NEAR(along_line, 0, 5e-4);
    EXPECT_LT(found.penalty, 1e-12);
  }
}

TEST_P(EngineSuite, SmallBatchesGiveTheSameExactZeros) {
  const LeastSquares model;
  const std::vector<double> expected = model.train(sparse_penalty(), optimisers[0], rows, 40).theta;
  const Optimiser adam{.rule = Rule::adam, .momentum = 0.5, .memory = 0.999, .epsilon = 1e-8};
  for (const auto& optimiser : {std::pair{Optimiser{.rule = Rule::sgd}, 0.2}, {adam, 0.1}}) {
    const std::vector<double> found = model.train(sparse_penalty(), optimiser, 8, 10, 0.7).theta;
    for (std::size_t j = 0; j < found.size(); ++j) {
      EXPECT_NEAR(found[j], expected[j], expected[j] == 0 ? 0 : 0.02) << "parameter " << j;
    }
  }
}

TEST_P(EngineSuite, APenaltyThatBreaksItsContractIsRefused) {
  const LeastSquares model;
  for (const LossPenalty& penalty : {LossPenalty{.quadratic = {{1, 7, 1}}},
                                     {.quadratic = {{1, 2, 1}}},
                                     {.linear = {1}},
                                     {.groups = {{{1, 2}, 1}, {{2}, 1}}},
                                     {.groups = {{{1}, -1}}},
                                     {.quadratic = roughness(1).quadratic, .groups = {{{1, 2}, 1}}}}) {
    EXPECT_THROW(static_cast<void>(model.train(penalty, optimisers[0], rows, 0)), std::invalid_argument);
  }
}

}  // namespace
}  // namespace cumix::testing
