// Times CPU passes with a large factor beside the same pass without it: 1,000,000 rows and two normal components, whose
// means, scales and gate are linear in 10 columns. Both means get the factor. Prints a table of milliseconds.
//
//     levels_bench THREADS

#include <fmt/format.h>

#include <numeric>

#include "bench/repeated_rows.hpp"
#include "bench/timing.hpp"
#include "kernels/cpu/engine.hpp"

namespace cumix {
namespace {

constexpr Row rows = 1'000'000;
constexpr int columns = 10;

const Family& normal() {
  return *std::ranges::find(builtin_families(), std::string_view("normal"),
                            [](const Family& family) { return family.traits.name; });
}

/// The slots are the columns, the factor if it has levels, and the response.
std::unique_ptr<Engine> load(int levels, const cpu::Settings& settings) {
  constexpr int width = columns + 2;
  std::vector<double> cells(rows * width);
  for (Row cell = 0; cell < std::ssize(cells); ++cell) {
    const double uniform = RandomKey{1}.uniform(cell);
    cells[cell] = cell % width == columns ? std::floor(uniform * levels) : 2 * uniform - 1;
  }
  RowRecipe recipe{.rows = rows};
  for (int j = 0; j < columns + (levels > 0 ? 1 : 0); ++j) {
    recipe.columns.push_back({{Op::variable, j}});
  }
  recipe.observations.push_back({&normal(), {{Op::variable, columns + 1}}});
  return cpu::make_engine(RepeatedRows(cells, width, 1), recipe, settings);
}

double milliseconds(const Engine& engine, int levels, Curvature curvature) {
  std::vector<int> all(columns);
  std::iota(all.begin(), all.end(), 0);
  Layout layout{.components = 2};
  for (int k = 0; k < 2; ++k) {
    layout.factors.push_back({&normal(), k, 0, engine.slots() - 1, layout.add_predictor(all)});
    if (levels > 0) {
      layout.add_indexed(columns, IndexedTerm::none, levels);
    }
    layout.add_predictor(all);
  }
  layout.add_predictor({});
  layout.add_predictor(all);
  const std::unique_ptr<Pass> pass = engine.prepare(plan_sums(layout, {curvature}));
  const std::vector<double> coefficients(layout.coefficients, 0.05);
  std::vector<double> sums(pass->plan().sums.size);
  return 1e3 * median_seconds(0.4, [&] { pass->sum({coefficients}, sums); });
}

void run(int threads) {
  fmt::print("| precision | levels | gradient | scoring |\n|---|---|---|---|\n");
  for (const Precision precision : {Precision::float64, Precision::float32}) {
    for (const int levels : {0, 100, 10'000, 1'000'000}) {
      const std::unique_ptr<Engine> engine = load(levels, {precision, threads});
      fmt::print("| {} | {} | {:.1f} | {:.1f} |\n", precision == Precision::float32 ? "single" : "double", levels,
                 milliseconds(*engine, levels, Curvature::none), milliseconds(*engine, levels, Curvature::scoring));
    }
  }
}

}  // namespace
}  // namespace cumix

int main(int count, char** words) {
  try {
    cumix::run(std::stoi(std::vector<std::string>(words, words + count).at(1)));
    return 0;
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    return 1;
  }
}
