// Times predictions and simulation through the C++ API, on 1M rows in memory with 10 columns and three gated
// components, beside one gradient pass of the same model. The times of predictions include building their design.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "bench/timing.hpp"
#include "cumix/cumix.hpp"
#include "host/api/loaded.hpp"
#include "host/search/draws.hpp"

namespace cumix {
namespace {

constexpr int rows = 1'000'000;
constexpr int columns = 10;

void time_family(const Data& covariates, const std::string& family,
                 const std::vector<std::vector<std::string>>& outputs) {
  const Description description{.responses = {{"y ~ .", {family}}}, .k = 3, .gate = "~ ."};
  Draws draws({2});
  std::vector<std::string> values{"mu[2]:(Intercept) = 1.5", "mu[3]:(Intercept) = 3"};
  for (int j = 1; j <= columns; ++j) {
    for (const char* name : {"mu[1]", "mu[2]", "mu[3]", "logit[2]", "logit[3]"}) {
      values.push_back(fmt::format("{}:x{} = {}", name, j, draws.between(-0.5, 0.5)));
    }
  }
  const Model model = define(description, values, &covariates);
  const Resources cpu{.device = "cpu"};
  Data data = covariates;
  data.add_numbers("y", model.simulate(&covariates, 0, 1, cpu)["y"].values);

  Watch watch("benchmark");
  const Loaded loaded(data, description, {cpu}, watch);
  const Posed posed = loaded.pose(description.k);
  const Vector theta(posed.problem->map.size(), 0.1);
  const double pass = median_seconds(0.5, [&] { posed.objective->evaluate(theta, {}); });
  const auto report = [&](const std::string& name, double seconds) {
    fmt::print("{:12} {:16} {:8.1f} ms {:8.1f} passes {:8.2f}M rows a second\n", family, name, 1e3 * seconds,
               seconds / pass, rows / seconds / 1e6);
  };
  report("one pass", pass);
  for (const std::vector<std::string>& what : outputs) {
    report(fmt::format("{}", fmt::join(what, ",")),
           median_seconds(0.5, [&] { static_cast<void>(model.predict(data, what, cpu)); }));
  }
  report("simulate", median_seconds(0.5, [&] { static_cast<void>(model.simulate(&covariates, 0, 1, cpu)); }));
}

void run() {
  Data covariates;
  Draws draws({1});
  for (int j = 1; j <= columns; ++j) {
    Vector x(rows);
    std::ranges::generate(x, [&] { return draws.between(-1, 1); });
    covariates.add_numbers(fmt::format("x{}", j), std::move(x));
  }
  time_family(covariates, "normal",
              {{"mean"}, {"mean", "posterior"}, {"quantile:0.05"}, {"residual"}, {"crps"}, {"mode"}});
  time_family(covariates, "negbinomial", {{"mean", "posterior"}, {"quantile:0.95"}, {"residual"}});
}

}  // namespace
}  // namespace cumix

int main() {
  try {
    cumix::run();
    return 0;
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    return 1;
  }
}
