#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "kernels/engine.hpp"

namespace cumix::testing {

const Family& family_named(std::string_view name);

/// Columns of doubles, handed out in uneven chunks.
class VectorSource final : public RowSource {
 public:
  std::vector<std::vector<double>> columns;
  Row chunk_rows = 777;

  [[nodiscard]] std::size_t chunk_count() const override;
  [[nodiscard]] Chunk chunk(std::size_t index) const override;
};

Expression variable(int index);

struct Shape {
  std::vector<std::string> families;  ///< One for each component.
  Row rows = 100;
  int columns = 3;
  bool weighted = false;
  /// If not, shapes are constant, the gate reads every other column, and the first component lacks the last one.
  bool all_linear = true;
  std::string second_response;  ///< A family for one more factor in every component.
  int spare_columns = 0;        ///< Stored after the others, and read by no predictor.
};

/// Seeded random data and coefficients for a model. Every value is exact in float.
struct Problem {
  explicit Problem(const Shape& shape, int sets = 1);

  /// The source's columns are the design's, then y and trials for each response, and then the weight.
  VectorSource source;
  RowRecipe recipe;
  Layout layout;
  std::vector<double> coefficients;
  double smoothing = 0.125;
  std::vector<Row> group_starts;

  /// Turns a spare column into levels, with -1 in about a tenth of the rows.
  void spread_levels(int slot, int levels);

  /// Appends an indexed term to any predictor, with random coefficients in every set.
  void add_indexed(int predictor, int level_slot, int value_slot, int levels);

  /// Appends a network, with random coefficients in every set. Nothing but another network may be added after it.
  void add_network(const Network& network, const std::vector<int>& widths);

  /// Cuts the rows into groups, whose sizes cycle through `sizes`. What must be constant in a group becomes so.
  void group(const std::vector<Row>& sizes);

  [[nodiscard]] double y(int response, Row row) const { return source.columns[width() + 2 * response][row]; }
  [[nodiscard]] double trials(int response, Row row) const { return source.columns[width() + 2 * response + 1][row]; }
  [[nodiscard]] double weight(Row row) const { return recipe.weight ? source.columns.back()[row] : 1; }
  [[nodiscard]] std::size_t width() const { return recipe.columns.size(); }
};

}  // namespace cumix::testing
