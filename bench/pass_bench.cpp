// Times one log-likelihood-and-gradient pass of a normal mixture with mean, scale and gate all linear, on the data
// that passes.py wrote. Prints JSON.
//
//     pass_bench FILE COLUMNS K COPIES PRECISION DEVICE SECONDS
//
// FILE holds doubles: the coefficients, predictor by predictor as in the Layout, and then the rows, each with its
// covariates and its response. The rows are taken COPIES times.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <filesystem>
#include <fstream>
#include <numeric>

#include "bench/repeated_rows.hpp"
#include "bench/timing.hpp"
#include "host/model/device.hpp"
#include "host/model/structure.hpp"

namespace cumix {
namespace {

Layout all_linear(int columns, int components) {
  std::vector<int> all(columns);
  std::iota(all.begin(), all.end(), 0);
  Layout layout{.components = components};
  for (int k = 0; k < components; ++k) {
    layout.factors.push_back({&find_family("normal"), k, 0, columns, layout.add_predictor(all)});
    layout.add_predictor(all);
  }
  for (int k = 0; k < components; ++k) {
    layout.add_predictor(k == 0 ? std::vector<int>() : all);
  }
  return layout;
}

void run(const std::vector<std::string>& words) {
  std::vector<double> file(std::filesystem::file_size(words.at(1)) / sizeof(double));
  std::ifstream(words[1], std::ios::binary).read(reinterpret_cast<char*>(file.data()), std::ssize(file) * 8);
  const int columns = std::stoi(words.at(2));
  const int copies = std::stoi(words.at(4));
  const Layout layout = all_linear(columns, std::stoi(words.at(3)));
  const RepeatedRows source{std::span(file).subspan(layout.coefficients), columns + 1, copies};

  RowRecipe recipe{.rows = source.rows_in_copy() * copies};
  for (int j = 0; j < columns; ++j) {
    recipe.columns.push_back({{Op::variable, j}});
  }
  recipe.observations.push_back({&find_family("normal"), {{Op::variable, columns}}});
  const auto engine =
      make_engine(Hardware({.device = words.at(6), .precision = words.at(5)}), source, recipe, layout, 1);
  const auto pass = engine->prepare(plan_sums(layout, {}));

  std::vector<double> sums(pass->plan().sums.size);
  const double seconds =
      median_seconds(std::stod(words.at(7)), [&] { pass->sum({std::span(file).first(layout.coefficients)}, sums); });
  fmt::print("{{\"seconds\": {}, \"loglik\": {}, \"gradient\": [{}]}}\n", seconds, sums[0],
             fmt::join(std::span(sums).subspan(SumIndex::gradient), ", "));
}

}  // namespace
}  // namespace cumix

int main(int count, char** words) {
  try {
    cumix::run({words, words + count});
    return 0;
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    return 1;
  }
}
