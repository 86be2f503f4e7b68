#pragma once

#include <filesystem>
#include <fstream>
#include <numeric>

#include "bench/repeated_rows.hpp"
#include "host/model/device.hpp"
#include "host/model/structure.hpp"

namespace cumix {

inline Layout all_linear(int columns, int components, const Family& family = find_family("normal")) {
  std::vector<int> all(columns);
  std::iota(all.begin(), all.end(), 0);
  Layout layout{.components = components};
  for (int k = 0; k < components; ++k) {
    layout.factors.push_back({&family, k, 0, columns, layout.add_predictor(all)});
    for (int j = 1; j < family.traits.parameter_count; ++j) {
      layout.add_predictor(all);
    }
  }
  for (int k = 0; k < components; ++k) {
    layout.add_predictor(k == 0 ? std::vector<int>() : all);
  }
  return layout;
}

/// A mixture whose parameters and gate are all linear, on the data that passes.py wrote.
///
/// The file holds doubles: the coefficients, predictor by predictor as in the Layout, and then the rows, each with its
/// covariates and its response. The rows are taken so many times.
struct LinearMixture {
  LinearMixture(const std::filesystem::path& path, int columns, int components, int copies, const Resources& resources,
                const Family& family = find_family("normal"))
      : layout(all_linear(columns, components, family)) {
    std::vector<double> file(std::filesystem::file_size(path) / sizeof(double));
    std::ifstream(path, std::ios::binary).read(reinterpret_cast<char*>(file.data()), std::ssize(file) * 8);
    coefficients.assign(file.begin(), file.begin() + layout.coefficients);
    const RepeatedRows source{std::span(file).subspan(layout.coefficients), columns + 1, copies};

    RowRecipe recipe{.rows = source.rows_in_copy() * copies};
    for (int j = 0; j < columns; ++j) {
      recipe.columns.push_back({{Op::variable, j}});
    }
    recipe.observations.push_back({&family, {{Op::variable, columns}}});
    engine = make_engine(Hardware(resources), source, recipe, layout, 1);
  }

  Layout layout;
  std::vector<double> coefficients;
  std::unique_ptr<Engine> engine;
};

}  // namespace cumix
