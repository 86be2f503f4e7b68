#pragma once

#include "host/search/sketch.hpp"

namespace cumix {

/// What a fit says of each row of a sample.
class Posteriors {
 public:
  Posteriors(const Sketcher& sketcher, const Vector& theta);

  /// With groups, a row has its share of its group's.
  [[nodiscard]] std::span<const double> log_densities() const { return std::span(values_).first(rows_); }
  [[nodiscard]] std::span<const double> of(int component) const {
    return std::span(values_).subspan((component + 1) * rows_, rows_);
  }

  /// Each row goes to a component drawn from its posterior.
  [[nodiscard]] std::vector<RowList> draw_groups(Draws& draws) const;

 private:
  std::size_t rows_;
  int components_;
  Vector values_;
};

}  // namespace cumix
