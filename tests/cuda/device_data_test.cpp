// Data that is on the GPU already must give what it gives on the host.

#include <gmock/gmock.h>

#include "tests/cuda/device_arrays.hpp"

namespace cumix::testing {
namespace {

using ::testing::HasSubstr;
using DeviceData = GpuTest;

const Resources cpu{"cpu", 1};
const Resources anywhere{"auto", 1};

TEST_F(DeviceData, EveryKindOfTermGivesTheHostsObjective) {
  const Assorted assorted(600);
  const Data data = assorted.data(device_column);
  for (const Description& description : Assorted::models()) {
    SCOPED_TRACE(description.responses[0].formula);
    const Objective expected(assorted.data(), description, cpu);
    const Objective found(data, description, anywhere);
    ASSERT_EQ(found.names(), expected.names());
    EXPECT_EQ(found.row_numbers(), expected.row_numbers());
    EXPECT_THAT(found.device(), HasSubstr("cuda"));
    const std::vector<double> theta = Assorted::theta_for(expected);
    std::vector<double> gradients[] = {theta, theta};
    EXPECT_NEAR(found.value_and_gradient(theta, gradients[0]), expected.value_and_gradient(theta, gradients[1]), 1e-7);
    expect_close(gradients[0], gradients[1], Precision::float64, 1'000'000);

    std::vector<double> posteriors(found.rows() * found.components());
    const OnDevice out(posteriors);
    found.posteriors(theta, out.view<OutputArray>(found.components()));
    expected.posteriors(theta, OutputArray::row_major(posteriors.data(), found.rows(), found.components()));
    expect_close(out.read(), posteriors, Precision::float64, 100);
  }
}

TEST_F(DeviceData, SweepsInSeveralPiecesGiveTheHostsResults) {
  const Row rows = Row{11'001} * (cuda::inventory().devices.front().multiprocessors > 2 ? 500 : 1);
  std::vector<double> values = Simulator().normals(static_cast<int>(rows));
  values[rows - 9] = HUGE_VAL;
  const auto device = cuda::make_sweeper({test_device()});
  const OwnedColumn copy = device->adopt(owned_column(values), rows);
  const ChunkSource sources[] = {ChunkSource({0, rows, {copy.view}}, device.get()),
                                 ChunkSource({0, rows, {{values.data()}}})};
  const Expression x = variable_expression(0);
  const Expression level = unary(unary(x, {Op::abs}), {Op::floor});
  const std::vector<Expression> columns{x, unary(x, {Op::exp}), unary(x, {Op::sin}), level, constant_expression(2)};
  std::vector<double> results[2];
  for (int i = 0; i < 2; ++i) {
    const Scanner scanner(sources[i], binary(x, constant_expression(2), Op::less), 1);
    const ColumnSums sums = scanner.sums(columns, true);
    for (const auto& part :
         {sums.mean, sums.minimum, sums.maximum, sums.deviation, sums.correlation, scanner.distinct(level, 20),
          scanner.spread(x, 7), scanner.level_totals(level, 9, columns)}) {
      results[i].append_range(part);
    }
    results[i].push_back(static_cast<double>(scanner.count()));
    const Offence offence = Scanner(sources[i], constant_expression(1), 1).first_non_finite(columns).value();
    EXPECT_EQ(offence.row, rows - 9);
    EXPECT_EQ(offence.value, HUGE_VAL);
  }
  expect_close(results[0], results[1], Precision::float64, 100);
}

TEST_F(DeviceData, FitsAndPredictsFromAMatrixOfFloatsBesideHostText) {
  const TwoLines lines(150);
  std::vector<float> cells;
  std::vector<std::string> words;
  for (int i = 0; i < 150; ++i) {
    cells.insert(cells.end(), {static_cast<float>(lines.y[i]), i == 4 ? NAN : static_cast<float>(lines.x[i])});
    words.emplace_back(i % 3 == 0 ? "b" : "a");
  }
  const OnDevice copy(cells);
  const Data host = Data().add_array({"y", "x"}, Array::row_major(cells.data(), 150, 2)).add_text("g", words);
  const Data data = Data().add_array({"y", "x"}, copy.view(2)).add_text("g", words);
  const Model expected = fit(host, model_of("y ~ .", 2), {cpu, "auto", 2});
  EXPECT_NEAR(fit(data, model_of("y ~ .", 2), {anywhere, "auto", 2}).summary().loglik, expected.summary().loglik, 1e-7);
  expect_close(expected.predict(data, {"mean", "cdf"}, anywhere).values,
               expected.predict(host, {"mean", "cdf"}, cpu).values, Precision::float64, 1, true);
  expect_close(expected.simulate(&data, 0, 1, anywhere)["y"].values, expected.simulate(&host, 0, 1, cpu)["y"].values,
               Precision::float64, 1, true);
}

TEST_F(DeviceData, BadRowsGetTheHostsMessages) {
  const Assorted assorted(200);
  const Data data = assorted.data(device_column);
  for (const Description& description : {model_of("y ~ log(w)", 2), model_of("cost ~ x", 2, {"gamma"}),
                                         Description{.responses = {{"y ~ 1"}}, .gate = "~ w", .group = "id"}}) {
    const std::string expected = refusal([&] { Objective(assorted.data(), description, cpu); });
    EXPECT_THAT(expected, HasSubstr("row "));
    EXPECT_EQ(refusal([&] { Objective(data, description, anywhere); }), expected);
  }
}

TEST_F(DeviceData, ArraysMustBeWhereTheyAreSaidToBe) {
  const std::vector<double> y = Simulator().normals(30);
  const auto message = [](const Column& column, const Resources& resources) {
    return refusal([&] { Objective(Data().add("y", column), model_of("y ~ 1", 1), resources); });
  };
  EXPECT_THAT(message({Array::vector(y).on_gpu(test_device())}, anywhere), HasSubstr("'y' is not in the memory of"));
  EXPECT_THAT(message({Array::vector(y).on_gpu(99)}, anywhere), HasSubstr("no such GPU"));
  EXPECT_THAT(message(device_column(y), cpu), HasSubstr("but the device is cpu"));
}

TEST_F(DeviceData, TheMixtureKernelGivesTheHostsRows) {
  constexpr int rows = 700;
  const MixtureKernel kernel({.responses = {{"", {"poisson", "negbinomial"}}}, .inflate = {0}}, anywhere);
  Simulator draws;
  std::vector<float> eta(6 * rows);
  std::ranges::generate(eta, [&] { return static_cast<float>(draws.normal()); });
  std::vector<std::int64_t> y(rows);
  std::ranges::generate(y, [&] { return static_cast<std::int64_t>(5 * draws.uniform()); });
  std::vector<double> value(rows);
  std::vector<float> gradient(6 * rows);
  const OnDevice device_value(value);
  const OnDevice device_gradient(gradient);
  kernel.evaluate(Array::row_major(eta.data(), rows, 6), Array::vector(y),
                  {OutputArray::vector(value), OutputArray::row_major(gradient.data(), rows, 6)});
  const OnDevice predictors(eta);
  kernel.evaluate(predictors.view(6), OnDevice(y).view(),
                  {device_value.view<OutputArray>(), device_gradient.view<OutputArray>(6)});
  expect_close(device_value.read(), value, Precision::float32, 1);
  expect_close(device_gradient.read(), {gradient.begin(), gradient.end()}, Precision::float32, 1);
  EXPECT_THAT(refusal([&] { kernel.evaluate(predictors.view(6), Array::vector(y), {}); }), HasSubstr("is on the host"));
}

}  // namespace
}  // namespace cumix::testing
