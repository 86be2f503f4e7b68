// Networks against a plain loop in long double, and backpropagation against its finite differences.

#include <numbers>

#include "kernels/stages/units.hpp"
#include "tests/engine/suite.hpp"

namespace cumix::testing {
namespace {

Exact textbook_activation(Activation activation, Exact x) {
  switch (activation) {
    case Activation::relu:
      return std::max<Exact>(x, 0);
    case Activation::tanh:
      return std::tanh(x);
    case Activation::gelu:
      return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi_v<Exact>) * (x + 0.044715L * x * x * x)));
    default:
      return std::log1p(std::exp(x));
  }
}

/// One set's log-likelihood as a function of its coefficients.
class PlainNetworks {
 public:
  PlainNetworks(const Problem& problem, int set, bool drops)
      : problem_(problem),
        layout_(problem.layout),
        key_(key_of_set(set)),
        drops_(drops),
        values_(problem.coefficients.begin() + set * layout_.coefficients,
                problem.coefficients.begin() + (set + 1) * layout_.coefficients) {}

  [[nodiscard]] Exact value() const {
    Exact total = 0;
    for (Row first = 0, unit = 1; first < problem_.recipe.rows; ++unit) {
      const Row end = layout_.grouped ? problem_.group_starts[unit] : unit;
      std::vector<Exact> joint(layout_.components);
      std::vector<Exact> eta;
      for (; first < end; ++first) {
        eta = predictors_of(first);
        for (const Factor& factor : layout_.factors) {
          joint[factor.component] += factor_density(problem_, factor, first, eta).log_density;
        }
      }
      Exact density = 0;
      Exact odds = 0;
      for (int k = 0; k < layout_.components; ++k) {
        density += std::exp(eta[layout_.first_logit() + k] + joint[k]);
        odds += std::exp(eta[layout_.first_logit() + k]);
      }
      total += problem_.weight(end - 1) * std::log(density / odds);
    }
    return total;
  }

  /// The step is so short that no ReLU switches.
  Exact slope(int coefficient) {
    constexpr Exact step = 1e-8L;
    const Exact centre = std::exchange(values_[coefficient], values_[coefficient] + step);
    const Exact above = value();
    values_[coefficient] = centre - step;
    const Exact below = value();
    values_[coefficient] = centre;
    return (above - below) / (2 * step);
  }

 private:
  [[nodiscard]] std::vector<Exact> predictors_of(Row row) const {
    std::vector<Exact> eta(layout_.predictors.size());
    const Exact* coefficient = values_.data();
    for (const auto& [predictor, x] : multipliers(problem_, row)) {
      eta[predictor] += x * *coefficient++;
    }
    for (const Network& network : layout_.networks) {
      std::vector<Exact> inputs;
      std::ranges::for_each(network.inputs, [&](int slot) { inputs.push_back(problem_.source.columns[slot][row]); });
      for (const Layer& layer : network.layers) {
        std::vector<Exact> units(layer.units);
        for (int unit = 0; unit < layer.units; ++unit, coefficient += 1 + layer.inputs) {
          units[unit] = std::inner_product(inputs.begin(), inputs.end(), coefficient + 1, *coefficient);
          if (&layer != &network.layers.back()) {
            const double chance = drops_ ? network.dropout : 0;
            const bool dropped = Dropout(chance, key_, layer.unit(unit)).drops(row);
            units[unit] = dropped ? 0 : textbook_activation(network.activation, units[unit]) / (1 - chance);
          }
        }
        inputs = std::move(units);
      }
      for (std::size_t unit = 0; unit < inputs.size(); ++unit) {
        eta[network.predictors[unit]] += inputs[unit];
      }
    }
    return eta;
  }

  const Problem& problem_;
  const Layout& layout_;
  RandomKey key_;
  bool drops_;
  std::vector<Exact> values_;
};

/// Checks the log-likelihood, and the gradient by every `step`-th coefficient.
void check_backpropagation(const Problem& problem, int step, bool drops = false) {
  const std::vector<double> sums = EngineSuite::run(*EngineSuite::load(problem), problem, {.dropout = drops});
  const int size = 1 + problem.layout.coefficients;
  for (int set = 0; set < sums.size() / size; ++set) {
    PlainNetworks plain(problem, set, drops);
    EngineSuite::expect_sum(sums[set * size], plain.value(), problem.recipe.rows);
    for (int i = set; i < problem.layout.coefficients && !EngineSuite::HasFailure(); i += step) {
      SCOPED_TRACE(i);
      EngineSuite::expect_sum(sums[set * size + 1 + i], plain.slope(i), problem.recipe.rows,
                              EngineSuite::single() ? 2e-5 : 1e-9);
    }
  }
}

TEST_P(EngineSuite, BackpropagationAgreesWithFiniteDifferences) {
  for (const Activation activation : {Activation::relu, Activation::tanh, Activation::gelu, Activation::softplus}) {
    SCOPED_TRACE(static_cast<int>(activation));
    Problem problem({times(2, "normal"), 21, 3, true, false}, 2);
    problem.add_network({{2, 0}, {0, 1, 3, 5}, activation, 0.25}, {5, 3});
    check_backpropagation(problem, 2);
    check_backpropagation(problem, 2, true);
  }
}

TEST_P(EngineSuite, NetworksOfAwkwardWidthsAgreeOverSeveralTiles) {
  Problem problem({{"normal", "gamma"}, 601, 2, false, true, "", 1});
  problem.add_network({{0, 1, 2}, {0, 2, 5}}, {37, 9});
  problem.add_network({{2}, {0, 3}, Activation::tanh, 0.5}, {17});
  check_backpropagation(problem, 29, true);
}

TEST_P(EngineSuite, NetworksGoWithGroupsAndLevels) {
  Problem problem({times(2, "poisson"), 40, 2, true, true, "", 1});
  problem.spread_levels(2, 4);
  problem.add_indexed(1, 2, IndexedTerm::none, 4);
  // Dropout is by row, so with it the rows of a group would not share one gate.
  problem.add_network({{1}, {0, 1}, Activation::relu, 0.25}, {6});
  problem.add_network({{1}, {1, 3}}, {3});
  problem.group({1, 3, 2});
  check_backpropagation(problem, 1, true);
}

TEST(Dropout, DropsItsShareOfRowsAndEachUnitOnItsOwn) {
  constexpr int rows = 100'000;
  const Dropout one(0.2, {7}, 3);
  for (const Dropout other : {Dropout(0.2, {7}, 4), Dropout(0.2, {7 + (std::uint64_t{1} << 32)}, 3)}) {
    double dropped = 0;
    double both = 0;
    for (int row = 0; row < rows; ++row) {
      dropped += other.drops(row) ? 1 : 0;
      both += one.drops(row) && other.drops(row) ? 1 : 0;
    }
    EXPECT_NEAR(dropped / rows, 0.2, 0.005);
    EXPECT_NEAR(both / rows, 0.04, 0.0025);
  }
}

}  // namespace
}  // namespace cumix::testing
