// Families of vectors on the GPU, against the CPU.

#include "tests/api/clusters.hpp"
#include "tests/cuda/support.hpp"

namespace cumix::testing {

Extensions cuda_extensions();  // In extensions.cu.

namespace {

using CudaVectors = GpuTest;

const Resources on_host{"cpu", 1};

TEST_F(CudaVectors, EveryFamilyHasTheSumsAndOutputsOfTheCpu) {
  const Data data = Classes(70).data();
  std::vector<Description> models = vector_models();
  models.push_back({.responses = {{"m ~ 1", {"own_poisson"}}, {"cbind(u, v, t) ~ 1", {"fisher"}}},
                    .gate = "~ w",
                    .gate_function = "steeper",
                    .extensions = cuda_extensions()});
  for (const Description& description : models) {
    SCOPED_TRACE(trace_of(description));
    const Objective expected(data, description, on_host);
    const std::vector<double> theta = expected.start();
    const auto results = [&](const Objective& objective) {
      std::vector<double> all = theta;
      const double value = objective.em_step(all);
      all.push_back(value);
      if (!objective.response_names().empty()) {
        all.append_range(response_gradient_of(objective, theta));
      }
      return all;
    };
    expect_close(results(Objective(data, description, {"cuda", 1})), results(expected), Precision::float64, 70);
    expect_close(results(Objective(data, description, {"cuda", 1, "single"})), results(expected), Precision::float32,
                 70);
  }
}

TEST_F(CudaVectors, FitsPredictionsAndDrawsAgreeWithTheCpu) {
  const Data data = Classes(60).data();
  const Resources gpu{"cuda", 1};
  const Description description{.responses = {{"cbind(a, b) ~ x", {"mvnormal"}}, {"factor(i) ~ 1", {"multinomial"}}}};
  for (const char* solver : {"trust_region", "sgd"}) {
    Options options{on_host, solver, 1};
    options.epochs = solver[0] == 's' ? std::optional(2) : std::nullopt;
    const Model expected = fit(data, description, options);
    options.device = "cuda";
    const Model found = fit(data, description, options);
    EXPECT_NEAR(found.summary().loglik, expected.summary().loglik, 1e-6) << solver;
    const std::vector<std::string> what{"mean", "posterior", "parameters"};
    expect_close(found.predict(data, what, gpu).values, found.predict(data, what, on_host).values, Precision::float64,
                 1);
    expect_close(found.simulate(&data, 0, 1, gpu).columns[2].values,
                 found.simulate(&data, 0, 1, on_host).columns[2].values, Precision::float64, 1);
  }
}

TEST_F(CudaVectors, MovesPriorsAndDivergencesAgreeWithTheCpu) {
  const Data data = Classes(40).data();
  Description description = vectors_of("cbind(u, v) ~ 1", 2, "mvnormal");
  description.prior = "default";
  for (const std::string solver : {"smem", "cg", "descent", "lbfgs", "em"}) {
    description.k = solver == "em" ? automatic_k : 2;
    description.k_max = solver == "em" ? 2 : 0;
    const Model expected = fit(data, description, {on_host, solver, 1});
    const Model found = fit(data, description, {{"cuda", 1}, solver, 1});
    EXPECT_NEAR(found.summary().loglik, expected.summary().loglik, 1e-4) << solver;
    expect_close(found.divergences(&data, 1, {"cuda", 1}).columns[1].values,
                 found.divergences(&data, 1, on_host).columns[1].values, Precision::float64, 1);
  }
}

}  // namespace
}  // namespace cumix::testing
