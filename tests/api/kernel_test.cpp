#include <gmock/gmock.h>

#include "tests/api/support.hpp"

namespace cumix::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::vector<double> log_densities(const MixtureKernel& kernel, const std::vector<double>& predictors, const Array& y) {
  std::vector<double> values(y.rows);
  kernel.evaluate(Array::row_major(predictors.data(), y.rows, std::ssize(kernel.names())), y,
                  {OutputArray::vector(values)});
  return values;
}

template <class Real>
void expect_closed_form(double tolerance) {
  constexpr int rows = 40'000;
  const MixtureKernel kernel({.k = 2});
  EXPECT_THAT(kernel.names(), ElementsAre("mu[1]", "sigma[1]", "mu[2]", "sigma[2]", "logit[1]", "logit[2]"));
  Simulator draws;
  const std::vector<double> y = draws.normals(rows);
  std::vector<Real> eta(6 * rows);
  std::ranges::generate(eta, [&] { return static_cast<Real>(0.5 * draws.normal()); });
  std::vector<Real> value(rows);
  std::vector<Real> gradient(6 * rows);
  std::vector<Real> posterior(2 * rows);
  kernel.evaluate(Array::row_major(eta.data(), rows, 6), Array::vector(y),
                  {OutputArray::vector(value), OutputArray::row_major(gradient.data(), rows, 6),
                   OutputArray::column_major(posterior.data(), rows, 2)});
  for (int i = 0; i < rows; ++i) {
    const std::vector<double> own(&eta[6 * i], &eta[6 * i] + 6);
    const double weight = 1 / (1 + std::exp(own[5] - own[4]));
    const double z[] = {(y[i] - own[0]) / std::exp(own[1]), (y[i] - own[2]) / std::exp(own[3])};
    const double first = weight * std::exp(-z[0] * z[0] / 2 - own[1]);
    const double total = first + (1 - weight) * std::exp(-z[1] * z[1] / 2 - own[3]);
    const double slack = tolerance * (1 + z[0] * z[0] + z[1] * z[1]);
    ASSERT_NEAR(value[i], std::log(total / std::sqrt(2 * std::numbers::pi)), slack);
    ASSERT_NEAR(posterior[i], first / total, slack);
    ASSERT_NEAR(gradient[6 * i + 1], first / total * (z[0] * z[0] - 1), 10 * slack);
    ASSERT_NEAR(gradient[6 * i + 4], first / total - weight, slack);
  }
}

TEST(MixtureKernel, IsTheClosedFormInDouble) { expect_closed_form<double>(1e-13); }
TEST(MixtureKernel, IsTheClosedFormInSingle) { expect_closed_form<float>(2e-6); }

TEST(MixtureKernel, DifferentiatesLinksMassesAndSeveralResponses) {
  const MixtureKernel kernel(
      {.responses = {{"", {"gamma", "uniform(0,9)"}}, {"", {"binomial"}, {}, {"p=probit"}}}, .inflate = {0}});
  EXPECT_THAT(kernel.names(),
              ElementsAre("y1.mu[1]", "y1.shape[1]", "y2.p[1]", "y2.p[2]", "logit[1]", "logit[2]", "logit[3]"));
  const std::vector<double> cells{1.5, 2, 3, 0, 0, 4, 12, 0, 1};
  const Array y = Array::row_major(cells.data(), 3, 3);
  std::vector<double> eta = Simulator().normals(21);
  std::vector<double> gradient(21);
  kernel.evaluate(Array::row_major(eta.data(), 3, 7), y, {.gradient = OutputArray::row_major(gradient.data(), 3, 7)});
  const std::vector<double> base = log_densities(kernel, eta, y);
  EXPECT_NEAR(base[1], eta[13] - std::log(std::exp(eta[11]) + std::exp(eta[12]) + std::exp(eta[13])), 1e-12);
  for (int i = 0; i < 21; ++i) {
    std::vector<double> moved = eta;
    moved[i] += 1e-7;
    EXPECT_NEAR(gradient[i], (log_densities(kernel, moved, y)[i / 7] - base[i / 7]) / 1e-7, 1e-4) << i;
  }
}

TEST(MixtureKernel, RefusesBadInput) {
  const MixtureKernel kernel({.responses = {{"", {"poisson"}}}, .k = 1});
  const std::vector<double> eta(4);
  const auto message = [&](std::vector<double> y) {
    return refusal([&] { log_densities(kernel, eta, Array::vector(y)); });
  };
  EXPECT_EQ(message({}), "accepted");
  EXPECT_THAT(message({1, 0.5}), HasSubstr("row 2: y is 0.5, but family poisson"));
  EXPECT_THAT(message({NAN, 1}), HasSubstr("row 1: y is nan"));
  EXPECT_THAT(refusal([&] { kernel.evaluate(Array::vector(eta), Array::vector(eta), {}); }),
              HasSubstr("must be 4 x 2"));
  EXPECT_THAT(refusal([] { MixtureKernel({.group = "id"}); }), HasSubstr("--group"));
}

}  // namespace
}  // namespace cumix::testing
