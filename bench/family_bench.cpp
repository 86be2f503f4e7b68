// Times a pass of each family on one CPU thread: K=2, and 4 columns in every parameter and the gate. Prints a table of
// nanoseconds a row.

#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "bench/repeated_rows.hpp"
#include "bench/timing.hpp"
#include "kernels/cpu/dispatch.hpp"
#include "kernels/cpu/engine.hpp"

namespace cumix {
namespace {

constexpr int columns = 4;
constexpr int rows = 20'000;

/// The covariates, a response in the support, and its trials.
std::vector<double> rows_for(const FamilyTraits& family) {
  const RandomKey key{1};
  std::vector<double> values;
  for (int row = 0; row < rows; ++row) {
    for (int j = 0; j <= columns; ++j) {
      values.push_back(key.uniform(values.size()));
    }
    const double trials = family.support == Support::binary ? 1 : 20;
    values.back() = family.continuous() ? values.back() : std::round(values.back() * trials);
    values.push_back(trials);
  }
  return values;
}

double nanoseconds(const Family& family, Precision precision, Curvature curvature) {
  std::vector<int> all(columns);
  std::iota(all.begin(), all.end(), 0);
  Layout layout{.components = 2};
  for (int k = 0; k < layout.components; ++k) {
    layout.factors.push_back({&family, k, 0, columns, layout.add_predictor(all)});
    for (int j = 1; j < family.traits.parameter_count; ++j) {
      layout.add_predictor(all);
    }
  }
  layout.add_predictor({});
  layout.add_predictor(all);

  RowRecipe recipe{.rows = rows, .observations = {{&family, {{Op::variable, columns}}, {{Op::variable, columns + 1}}}}};
  for (const int j : all) {
    recipe.columns.push_back({{Op::variable, j}});
  }
  const std::vector<double> values = rows_for(family.traits);
  const auto engine =
      cpu::make_engine(RepeatedRows{values, columns + 2, 1}, recipe, {precision, 1, cpu::best_instruction_set()});
  const auto pass = engine->prepare(plan_sums(layout, {curvature}));
  const std::vector<double> coefficients(layout.coefficients, 0.2);
  std::vector<double> sums(pass->plan().sums.size);
  return 1e9 / rows * median_seconds(0.1, [&] { pass->sum({coefficients}, sums); });
}

}  // namespace
}  // namespace cumix

int main() {
  using namespace cumix;
  try {
    fmt::print("| family | gradient, double | gradient, single | information, double |\n|---|---|---|---|\n");
    for (const Family& family : builtin_families()) {
      fmt::print("| `{}` | {:.1f} | {:.1f} | {:.0f} |\n", family.traits.name,
                 nanoseconds(family, Precision::float64, Curvature::none),
                 nanoseconds(family, Precision::float32, Curvature::none),
                 nanoseconds(family, Precision::float64, Curvature::observed));
    }
    return 0;
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    return 1;
  }
}
