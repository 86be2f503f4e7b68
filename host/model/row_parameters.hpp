#pragma once

#include "host/model/laws.hpp"

namespace cumix {

/// The natural parameters of some blocks, row by row. The constants of joints do not pass through the engine.
class RowParameters {
 public:
  /// All must outlive it.
  RowParameters(const Engine& engine, const Structure& structure, const ModelLayout& layout,
                std::span<const double> coefficients, std::span<const LawBlock> blocks);

  /// The most rows that `fetch` should take.
  [[nodiscard]] Row piece_rows() const;
  void fetch(Row first, Row count);

  /// By predictor: right for the constants.
  [[nodiscard]] const Vector& constants() const { return constants_; }

  /// For a row of the latest fetch, counted from its first: brings the component's entries in a copy of those up to
  /// date.
  void read(Row row, int component, std::span<double> parameters) const;
  [[nodiscard]] double trials(Row row, std::size_t block) const;

 private:
  std::span<const double> coefficients_;
  Vector constants_;
  std::vector<Output> varying_;      ///< The parameters by component, and then the trials.
  std::vector<std::size_t> starts_;  ///< Of each component's among those.
  std::vector<int> trials_;          ///< By block: their place among those, or -1.
  std::unique_ptr<Pass> pass_;
  Vector values_;
  Row count_ = 0;
};

}  // namespace cumix
