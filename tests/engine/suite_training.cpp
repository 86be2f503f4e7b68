// What every engine must do in mini-batch training.

#include "kernels/cpu/engine.hpp"
#include "kernels/training/trainer.hpp"
#include "tests/engine/suite.hpp"

namespace cumix::testing {
namespace {

constexpr Optimiser adam{.rule = Rule::adam, .momentum = 0.8, .memory = 0.95, .epsilon = 1e-3};
constexpr Optimiser momentum{.rule = Rule::sgd, .momentum = 0.5};

/// Training as the papers give it, one parameter at a time. Only a batch's gradient comes from the library: from the
/// CPU's ordinary pass, in double, on a copy of the batch's rows.
class PlainLoop {
 public:
  PlainLoop(const Problem& problem, const TrainingRequest& request, const std::vector<double>& theta)
      : problem_(problem),
        request_(request),
        engine_(cpu::make_engine(problem.source, problem.recipe, {})),
        state_{{theta.begin(), theta.end()}, std::vector<Exact>(theta.size()), std::vector<Exact>(theta.size())} {}

  void epoch(RandomKey key, double rate) {
    const Row units = problem_.layout.grouped ? std::ssize(problem_.group_starts) - 1 : problem_.recipe.rows;
    const Row steps = std::min(units, divide_up(problem_.recipe.rows, request_.batch_rows));
    const Shuffle shuffle(key, units);
    for (Row step = 0, position = 0; step < steps; ++step) {
      std::vector<Row> batch(divide_up(units - position, steps - step));
      std::ranges::generate(batch, [&] { return shuffle[position++]; });
      const std::vector<double> sums = sums_of(batch, shuffle.dropout_key(step));
      if (std::ranges::all_of(sums, [](double sum) { return std::isfinite(sum); })) {
        before_ = state_;
        move(gradient_of(sums, -static_cast<double>(steps) / request_.total_weight), rate);
      } else {
        state_ = std::exchange(before_, std::nullopt).value_or(state_);
        ++undone;
      }
    }
  }

  [[nodiscard]] std::vector<double> theta() const { return {state_.theta.begin(), state_.theta.end()}; }

  Row undone = 0;

 private:
  struct State {
    std::vector<Exact> theta;
    std::vector<Exact> m;
    std::vector<Exact> v;
    int steps = 0;
  };

  [[nodiscard]] std::vector<double> sums_of(const std::vector<Row>& units, RandomKey key) const {
    std::vector<Row> rows;
    std::vector<Row> starts{0};
    for (const Row unit : units) {
      const bool grouped = problem_.layout.grouped;
      for (Row row = grouped ? problem_.group_starts[unit] : unit,
               end = grouped ? problem_.group_starts[unit + 1] : unit + 1;
           row < end; ++row) {
        rows.push_back(row);
      }
      starts.push_back(std::ssize(rows));
    }
    const std::unique_ptr<Engine> batch = engine_->gather(rows, {}, starts);
    const std::unique_ptr<Pass> pass = batch->prepare(plan_sums(problem_.layout, {.dropout = true}));
    std::vector<double> sums(pass->plan().sums.size);
    pass->sum({.values = request_.map(theta()), .keys = {&key, 1}}, sums);
    return sums;
  }

  [[nodiscard]] std::vector<Exact> gradient_of(const std::vector<double>& sums, double factor) const {
    std::vector<Exact> gradient(state_.theta.size());
    for (int row = 0; row < request_.map.rows(); ++row) {
      for (const SparseTerm& term : request_.map.terms_of(row)) {
        gradient[term.column] += factor * term.weight * sums[SumIndex::gradient + row];
      }
    }
    const Exact length = std::sqrt(std::inner_product(gradient.begin(), gradient.end(), gradient.begin(), 0.0L));
    if (const double clip = request_.optimiser.clip; clip > 0 && length > clip) {
      std::ranges::for_each(gradient, [&](Exact& entry) { entry *= clip / length; });
    }
    return gradient;
  }

  void move(const std::vector<Exact>& gradient, Exact rate) {
    const auto [rule, beta, rho, epsilon, clip] = request_.optimiser;
    const int t = ++state_.steps;
    for (std::size_t i = 0; i < gradient.size(); ++i) {
      const Exact g = gradient[i];
      Exact& theta = state_.theta[i];
      Exact& m = state_.m[i];
      Exact& v = state_.v[i];
      theta *= 1 - rate * (request_.decay.empty() ? 0 : request_.decay[i]);
      v = rule == Rule::adagrad ? v + g * g : rho * v + (1 - rho) * g * g;
      if (rule == Rule::sgd || rule == Rule::rmsprop) {
        m = beta * m + (rule == Rule::sgd ? g : g / (std::sqrt(v) + epsilon));
        theta -= rate * m;
      } else if (rule == Rule::adam) {
        m = beta * m + (1 - beta) * g;
        theta -= rate * (m / (1 - std::pow(beta, t))) / (std::sqrt(v / (1 - std::pow(rho, t))) + epsilon);
      } else if (rule == Rule::adagrad) {
        theta -= rate * g / (std::sqrt(v) + epsilon);
      } else {
        const Exact delta = -std::sqrt(m + epsilon) / std::sqrt(v + epsilon) * g;
        m = rho * m + (1 - rho) * delta * delta;
        theta += rate * delta;
      }
    }
  }

  const Problem& problem_;
  const TrainingRequest& request_;
  std::unique_ptr<Engine> engine_;
  State state_;
  std::optional<State> before_;
};

/// The gate's baseline is fixed, and the last coefficient is tied to two others. If it is a network's it copies the
/// one before it instead, and the one before that is 0.
TrainingRequest request_for(const Problem& problem, Row batch_rows, Optimiser optimiser) {
  const Layout& layout = problem.layout;
  TrainingRequest request{.layout = layout, .batch_rows = batch_rows, .optimiser = optimiser};
  for (int index = 0; index < layout.coefficients - 1; ++index) {
    if (index == layout.predictors[layout.first_logit()].first_coefficient) {
      request.map.add_row({}, 0.25);
    } else if (index == layout.coefficients - 3 && !layout.networks.empty()) {
      request.map.add_row({});
    } else {
      request.map.add_row(std::vector<SparseTerm>{{request.map.columns++, 1}});
    }
  }
  if (layout.networks.empty()) {
    request.map.add_row(std::vector<SparseTerm>{{0, -0.5}, {1, 0.25}}, 0.125);
  } else {
    request.map.add_row(std::vector<SparseTerm>{{request.map.columns - 1, 1}});
  }
  for (Row row = 0; row < problem.recipe.rows; ++row) {
    request.total_weight += problem.weight(row);
  }
  return request;
}

std::vector<double> start_of(const Problem& problem) {
  const Layout& layout = problem.layout;
  std::vector<double> theta(problem.coefficients.begin(),
                            problem.coefficients.end() - (layout.networks.empty() ? 1 : 2));
  theta.erase(theta.begin() + layout.predictors[layout.first_logit()].first_coefficient);
  return theta;
}

/// Trains for two epochs beside the plain loop, after one that a new start must erase. Returns the steps undone.
Row check_training(const Problem& problem, const TrainingRequest& request, double rate = 0.05) {
  const std::unique_ptr<Engine> engine = EngineSuite::load(problem);
  const std::unique_ptr<Trainer> trainer = engine->train(request);
  const std::vector<double> start = start_of(problem);
  PlainLoop plain(problem, request, start);
  trainer->start(start);
  const Standing erased = trainer->epoch({7, Purpose::batches, 0}, rate);
  EXPECT_EQ(trainer->start(start).theta, start);
  for (const std::uint32_t epoch : {0, 1}) {
    const RandomKey key{7, Purpose::batches, epoch};
    const Standing found = trainer->epoch(key, rate / (1 + epoch));
    plain.epoch(key, rate / (1 + epoch));
    EXPECT_EQ(found.theta == erased.theta, epoch == 0);
    EXPECT_EQ(found.undone, plain.undone);
    const std::vector<double> expected = plain.theta();
    for (std::size_t i = 0; i < start.size() && !EngineSuite::HasFailure(); ++i) {
      EXPECT_NEAR(found.theta[i], expected[i], EngineSuite::single() ? 1e-4 : 1e-11) << "parameter " << i;
    }
  }
  return plain.undone;
}

TEST(Shuffle, IsAPermutationThatFavoursNoOrder) {
  for (const Row units : {1, 2, 3, 5, 16, 17, 100, 1023, 4097}) {
    const Shuffle shuffle({3, Purpose::batches}, units);
    std::vector<int> seen(units);
    for (Row position = 0; position < units; ++position) {
      ++seen.at(shuffle[position]);
    }
    EXPECT_EQ(std::ranges::count(seen, 1), units);
  }
  // Over many keys, every ordered pair of units should be as likely to come first.
  constexpr int units = 50;
  constexpr int pairs = units * (units - 1);
  std::vector<double> counts(units * units);
  for (std::uint32_t stream = 0; stream < 20 * pairs; ++stream) {
    const Shuffle shuffle({3, Purpose::batches, stream}, units);
    ++counts[shuffle[0] * units + shuffle[1]];
  }
  const double chi_squared = std::inner_product(counts.begin(), counts.end(), counts.begin(), 0.0) / 20 - 20 * pairs;
  EXPECT_NEAR(chi_squared, pairs - 1, 4 * std::sqrt(2 * pairs));
  const Row many = (Row{1} << 40) + 12345;
  EXPECT_LT(Shuffle({3}, many)[many - 1], many);
}

// The second is large enough for the CPU to cut a batch into pieces.
TEST_P(EngineSuite, NetworksTrainAsInAPlainLoop) {
  for (const auto& [rows, batch, width] : {std::tuple{43, 9, 4}, {150, 75, 40}}) {
    Problem problem({times(2, "normal"), rows, 2, true});
    problem.add_network({{0, 1}, {0, 1, 5}, Activation::tanh, 0.25}, {width, width});
    TrainingRequest request = request_for(problem, batch, adam);
    request.optimiser.clip = 1;
    request.decay.assign(request.map.columns, 0.5);
    EXPECT_EQ(check_training(problem, request, 0.01), 0);
  }
}

TEST_P(EngineSuite, EachRuleFollowsAPlainLoop) {
  const Problem problem({times(2, "normal"), 43, 2});
  for (const Optimiser& optimiser : {Optimiser{.rule = Rule::sgd},
                                     momentum,
                                     {.rule = Rule::sgd, .momentum = 0.5, .clip = 0.6},
                                     adam,
                                     {.rule = Rule::rmsprop, .memory = 0.9, .epsilon = 1e-3},
                                     {.rule = Rule::rmsprop, .momentum = 0.3, .memory = 0.9, .epsilon = 1e-3},
                                     {.rule = Rule::adagrad, .epsilon = 1e-3},
                                     {.rule = Rule::adadelta, .memory = 0.9, .epsilon = 1e-2}}) {
    SCOPED_TRACE(static_cast<int>(optimiser.rule));
    check_training(problem, request_for(problem, 12, optimiser));
  }
  TrainingRequest decayed = request_for(problem, 12, adam);
  decayed.decay.assign(decayed.map.columns, 0.7);
  decayed.decay[0] = 0;
  check_training(problem, decayed);
}

TEST_P(EngineSuite, BatchesOfAnySize) {
  for (const auto& [rows, batch_rows, columns] : {std::tuple{1, 32, 1}, {19, 1, 1}, {771, 257, 18}, {4301, 2200, 1}}) {
    SCOPED_TRACE(rows);
    const Problem problem({times(2, "gamma"), rows, columns, rows % 2 == 1});
    check_training(problem, request_for(problem, batch_rows, momentum), 0.01);
  }
}

TEST_P(EngineSuite, BatchesHaveWholeGroups) {
  for (const auto& [rows, batch_rows, sizes] : {std::tuple<Row, Row, std::vector<Row>>{61, 13, {3, 1, 5}},
                                                {40, 2, {9, 11}},
                                                {1500, 700, {2, 1, 1, 1, 3}},
                                                {1300, 500, {1, 600, 2, 3}}}) {
    SCOPED_TRACE(rows);
    Problem problem({times(2, "poisson"), rows, 1, true});
    problem.group(sizes);
    check_training(problem, request_for(problem, batch_rows, momentum), 0.01);
  }
}

TEST_P(EngineSuite, TrainsLinksLabelsEntropyAndIndexedTerms) {
  for (const auto& [rows, batch_rows, levels] : {std::tuple{90, 25, 7}, {2300, 1200, 1100}}) {
    Problem problem({times(2, "normal"), rows, 2, false, false, "poisson", 2});
    problem.layout.entropy = 0.5;
    problem.layout.predictors[0].link = Link::log;
    problem.layout.known_slot = 2;
    std::ranges::for_each(problem.source.columns[2], [](double& x) { x = x < 1 ? 0 : x < 1.25 ? 1 : 2; });
    problem.spread_levels(3, levels);
    problem.add_indexed(0, 3, IndexedTerm::none, levels);
    problem.add_indexed(3, 3, 1, levels);
    check_training(problem, request_for(problem, batch_rows, adam));
    problem.group({2, 4, 1});
    check_training(problem, request_for(problem, batch_rows, {.rule = Rule::sgd, .clip = 1}));
  }
}

TEST_P(EngineSuite, AStepToALossThatIsNotFiniteIsUndone) {
  // With the identity link, a long step takes some rates below 0.
  Problem problem({times(2, "poisson"), 60, 1});
  std::ranges::for_each(problem.source.columns[1], [](double& y) { y = std::floor(y / 11); });
  for (const int predictor : {0, 1}) {
    problem.layout.predictors[predictor].link = Link::identity;
    std::ranges::copy(std::vector{0.75, 0.125}, problem.coefficients.begin() + 2 * predictor);
  }
  const Row undone = check_training(problem, request_for(problem, 6, adam), 0.25);
  EXPECT_GT(undone, 0);
  EXPECT_LT(undone, 20);

  Problem wild({times(2, "normal"), 40, 1});
  wild.source.columns[1][5] = 1e200;
  EXPECT_EQ(check_training(wild, request_for(wild, 8, adam)), 2);
}

TEST_P(EngineSuite, AnEpochEndsWithTheSumsOfTheWatchedRows) {
  for (const double entropy : {0.0, 0.5}) {
    Problem problem({times(2, "normal"), 150, 2, true});
    problem.layout.entropy = entropy;
    const Problem other({times(2, "normal"), 70, 2, true});
    const std::unique_ptr<Engine> engines[] = {load(problem), load(other)};
    TrainingRequest request = request_for(problem, 50, adam);
    request.watched = {engines[0].get(), engines[1].get()};
    const std::unique_ptr<Trainer> trainer = engines[0]->train(request);
    trainer->start(start_of(problem));
    // Other passes in between, which need more scratch, must not disturb it.
    run(*engines[0], problem, {Curvature::observed});
    const Standing standing = trainer->epoch({1}, 0.05);
    problem.coefficients = request.map(standing.theta);
    problem.smoothing = 0;
    ASSERT_EQ(standing.watched.size(), 2);
    for (const int index : {0, 1}) {
      const std::vector<double> sums = run(*engines[index], problem);
      expect_sum(standing.watched[index].log_likelihood, sums[0], 1);
      expect_sum(standing.watched[index].entropy, entropy > 0 ? sums.back() : 0, 1);
    }
  }
}

}  // namespace
}  // namespace cumix::testing
