// The solvers on manifolds, ranked splits and merges, and frozen components.

#include <gmock/gmock.h>

#include <unistd.h>

#include <filesystem>

#include "host/api/loaded.hpp"
#include "tests/api/clusters.hpp"

namespace cumix::testing {
namespace {

using ::testing::HasSubstr;

/// A model file that lasts as long as this does.
struct SavedStart {
  explicit SavedStart(const Model& model) { model.save(path); }
  SavedStart(const SavedStart&) = delete;
  SavedStart& operator=(const SavedStart&) = delete;
  ~SavedStart() { std::filesystem::remove(path); }

  [[nodiscard]] Options options(const std::string& solver) const {
    Options result{{}, solver};
    result.start_model = path;
    return result;
  }

  std::filesystem::path path =
      std::filesystem::path(::testing::TempDir()) / ("cumix-start-" + std::to_string(getpid()));
};

/// Round clusters of 60 rows each, in the plane.
Data clusters_at(const std::vector<std::pair<double, double>>& centres, std::uint64_t seed = 1) {
  Simulator draws(seed);
  const auto rows = static_cast<int>(60 * centres.size());
  return Data()
      .add_numbers("a", Simulator::column(rows, [&](int row) { return centres[row / 60].first + draws.normal(); }))
      .add_numbers("b", Simulator::column(rows, [&](int row) { return centres[row / 60].second + draws.normal(); }));
}

TEST(Solvers, AllReachTheSameMaximumFromTheSameStart) {
  const Data data = Classes(500).data();
  std::vector<Description> models = vector_models();
  models.push_back({.responses = {{"a ~ x"}}, .gate = "~ w"});
  for (const Description& description : models) {
    const Objective objective(data, description);
    const SavedStart start(objective.model(objective.start()));
    const double best = fit(data, description, start.options("auto")).summary().loglik;
    for (const char* solver : {"em", "plain_em", "lbfgs", "cg", "descent", "trust_region"}) {
      const Summary summary = fit(data, description, start.options(solver)).summary();
      EXPECT_TRUE(summary.converged) << solver << " " << trace_of(description);
      EXPECT_NEAR(summary.loglik, best, 1e-4) << solver << " " << trace_of(description);
    }
    EXPECT_NEAR(fit(data, description, start.options("sgd")).summary().loglik, best, 0.3) << trace_of(description);
  }
}

TEST(Solvers, RiemannianSgdStopsEarlyOnHeldOutRows) {
  Options options{{}, "sgd", 2};
  options.validation_split = 0.2;
  options.patience = 5;
  const SearchReport report =
      fit(Classes(500).data(), vectors_of("cbind(a, b, c) ~ 1", 2, "mvnormal"), options).summary().search;
  EXPECT_THAT(report.stop_reason, HasSubstr("held-out loss did not improve for 5 epochs"));
  EXPECT_EQ(report.training.value().held_out_rows, 100);
}

TEST(Manifold, TransportKeepsProductsAndCarriesAGeodesicAlongItself) {
  const Data data = Classes(100).data();
  const Description description = vectors_of("cbind(a, b, c) ~ 1", 1, "mvnormal", "tied");
  Watch watch("test");
  const Loaded loaded(data, description, {}, watch);
  const Posed posed = loaded.pose(2);
  const Manifold& manifold = posed.problem->manifold;
  Simulator draws;
  const auto random = [&] {
    Vector vector = Simulator::column(posed.problem->map.size(), [&](int /*entry*/) { return 0.3 * draws.normal(); });
    for (const std::vector<int>& mean : manifold.cones()[0].means) {
      std::ranges::for_each(mean, [&](int parameter) { vector[parameter] = 0; });
    }
    return vector;
  };
  const Vector theta = manifold.move(Vector(posed.problem->map.size()), random());
  const Vector step = random();
  Vector carried = step;
  Vector gradient = random();
  const double product = dot(step, gradient);
  manifold.transport(theta, step, std::array{&carried}, std::array{&gradient});
  EXPECT_NEAR(dot(carried, gradient), product, 1e-12);
  EXPECT_THAT(manifold.move(manifold.move(theta, step), carried),
              ::testing::Pointwise(::testing::DoubleNear(1e-12), manifold.move(theta, step, 2)));
}

// Two components sit on clusters that nearly touch, and one spans two that are far apart.
TEST(SplitAndMerge, EscapesAPlantedMaximumWhereEmStays) {
  const Data data = clusters_at({{-2, 0}, {2, 0}, {30, 0}, {30, 9}, {0, 40}});
  const Description description = vectors_of("cbind(a, b) ~ 1", 4, "mvnormal");
  const SavedStart start(
      define(description, {"a.mu[1]:(Intercept) = -2", "a.mu[2]:(Intercept) = 2", "a.mu[3]:(Intercept) = 30",
                           "b.mu[3]:(Intercept) = 4.5", "b.mu[4]:(Intercept) = 40"}));
  const Summary stuck = fit(data, description, start.options("em")).summary();
  const Summary freed = fit(data, description, start.options("smem")).summary();
  EXPECT_TRUE(stuck.converged);
  EXPECT_GT(freed.loglik, stuck.loglik + 50);
  EXPECT_THAT(freed.cluster_sizes, ::testing::ElementsAre(120, 60, 60, 60));
}

TEST(SplitAndMerge, EscapesInAGatedRegressionToo) {
  Simulator draws;
  const std::vector<double> x = draws.normals(600);
  const auto y = Simulator::column(600, [&](int i) {
    const double u = draws.uniform() + 0.1 * x[i];
    return (u < 0.4 ? -20 : u < 0.7 ? 20 + 2 * x[i] : 28 - x[i]) + draws.normal();
  });
  const Data data = Data().add_numbers("x", x).add_numbers("y", y);
  Description description{.responses = {{"y ~ x"}}, .k = 3, .gate = "~ x"};
  const SavedStart start(
      define(description, {"mu[1]:(Intercept) = -20.7", "mu[2]:(Intercept) = -19.3", "mu[3]:(Intercept) = 24"}));
  const double best = fit(data, description).summary().loglik;
  EXPECT_LT(fit(data, description, start.options("em")).summary().loglik, best - 50);
  EXPECT_NEAR(fit(data, description, start.options("smem")).summary().loglik, best, 1e-5);
  description.k = automatic_k;
  EXPECT_NEAR(fit(data, description).summary().loglik, best, 1e-5);
}

TEST(SplitAndMerge, ChoosesTheNumberOfComponents) {
  for (const int k : {1, 2, 5, 9, 12}) {
    std::vector<std::pair<double, double>> centres(k);
    for (int j = 0; j < k; ++j) {
      centres[j] = {8 * (j % 3), 8 * (j / 3)};
    }
    const Model model = fit(clusters_at(centres, k), vectors_of("cbind(a, b) ~ 1", automatic_k, "mvnormal"));
    EXPECT_EQ(model.summary().k, k);
    EXPECT_GT(model.summary().selection.back().k, k);
    EXPECT_EQ(Model::deserialise(model.serialise()).description().k, automatic_k);
  }
  const Data data = Classes(600).data();
  EXPECT_EQ(fit(data, vectors_of("cbind(u, v, t) ~ 1", automatic_k, "vmf")).summary().k, 2);
  EXPECT_EQ(fit(data, vectors_of("cbind(i, j, l) ~ 1", automatic_k, "mvbernoulli")).summary().k, 2);
}

TEST(Freezing, KeepsAComponentWhileOthersAreFound) {
  const Data data = clusters_at({{0, 0}, {10, 0}, {0, 10}});
  const SavedStart start(define(vectors_of("cbind(a, b) ~ 1", 1, "mvnormal"),
                                {"a.mu[1]:(Intercept) = 10.5", "a,b.rho[1]:(Intercept) = 0.2"}));
  for (const char* solver : {"auto", "smem", "cg", "adam"}) {
    Options options = start.options(solver);
    options.freeze = {1};
    const Model model = fit(data, vectors_of("cbind(a, b) ~ 1", 3, "mvnormal"), options);
    EXPECT_NEAR(labelled(model, "a.mu[1]:(Intercept)").estimate, 10.5, 1e-12) << solver;
    EXPECT_NEAR(labelled(model, "a,b.rho[1]:(Intercept)").estimate, 0.2, 1e-12);
    EXPECT_FALSE(labelled(model, "b.mu[1]:(Intercept)").std_error);
    EXPECT_TRUE(labelled(model, "b.mu[2]:(Intercept)").std_error);
    EXPECT_EQ(model.summary().df, 12);
    EXPECT_THAT(model.summary().cluster_sizes, ::testing::Each(60));
    options.freeze = {2};
    EXPECT_THAT(refusal([&] { fit(data, vectors_of("cbind(a, b) ~ 1", 3, "mvnormal"), options); }),
                HasSubstr("no component 2"));
  }
}

TEST(Moves, TheEntropyPenaltyEmptiesComponentsOnAManifold) {
  Description description = vectors_of("cbind(a, b, c) ~ x", 6, "mvnormal");
  description.entropy = 0.3;
  EXPECT_LT(fit(Classes(200).data(), description).summary().k, 6);
}

TEST(Moves, NoComponentShrinksOnOneRowOfEachLevel) {
  Classes classes(1500);
  std::ranges::generate(classes.columns["g"], [row = 0]() mutable { return row++ % 150; });
  const Model model = fit(classes.data(), vectors_of("cbind(a, b, c) ~ factor(g)", 2, "mvnormal"));
  for (const Ellipsoid& ellipsoid : model.summary().ellipsoids) {
    EXPECT_GT(ellipsoid.sd.at(0), 0.01);
  }
}

}  // namespace
}  // namespace cumix::testing
