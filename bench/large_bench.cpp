// Prints the median seconds of a gradient pass of four normal experts over a file, for large_data.py.
//
//     [mpirun -n N] large_bench FILE THREADS MEMORY_LIMIT [mpi]
//
// The response is the first column.

#include <fmt/format.h>

#include "bench/linear_mixture.hpp"
#include "bench/program.hpp"
#include "bench/timing.hpp"
#include "host/table/read.hpp"

namespace cumix {
namespace {

void run(const std::vector<std::string>& words) {
  Ranks ranks(words.size() > 4 ? open_transport(nullptr) : nullptr);
  Watch watch("bench");
  watch.ranks = &ranks;
  const Hardware hardware(
      {.device = "cpu", .threads = std::stoi(words.at(2)), .memory_limit = std::stoull(words.at(3))}, &watch);
  const std::filesystem::path path = words.at(1);
  const Table table = read_table({&path, 1}, {.threads = hardware.threads}, ranks);
  const int columns = static_cast<int>(table.columns().size()) - 1;
  RowRecipe recipe{.rows = table.rows(), .observations = {{&find_family("normal"), variable_expression(0)}}};
  for (int j = 1; j <= columns; ++j) {
    recipe.columns.push_back(variable_expression(j));
  }
  const Layout layout = all_linear(columns, 4);
  const std::unique_ptr<Engine> engine = make_engine(hardware, table, recipe, layout, 1);
  const std::unique_ptr<Pass> pass = engine->prepare(plan_sums(layout, {}));
  const std::vector<double> coefficients(layout.coefficients, 0.01);
  std::vector<double> sums(pass->plan().sums.size);
  // Every rank must make as many passes, so they go by a count and not by the clock.
  std::vector<double> seconds(5);
  std::ranges::generate(seconds, [&] { return median_seconds(0, [&] { pass->sum({coefficients}, sums); }); });
  std::ranges::sort(seconds);
  if (ranks.rank() == 0) {
    fmt::print("{}\n", seconds[2]);
  }
}

}  // namespace
}  // namespace cumix

int main(int count, char** words) { return cumix::run_program(cumix::run, count, words); }
