#pragma once

#include <deque>

#include "host/model/linalg.hpp"

namespace cumix {

/// Anderson's acceleration of the search for a fixed point x = T(x).
class Anderson {
 public:
  /// Takes T(x), and T(x) - x in units in which all entries matter alike. Returns the mixture of the latest images
  /// whose residuals cancel best.
  Vector next(const Vector& image, const Vector& residual);

  /// Whether the latest result was more than its image.
  [[nodiscard]] bool mixing() const { return history_.size() > 1; }

 private:
  struct Entry {
    Vector image;
    Vector residual;
  };

  std::deque<Entry> history_;
};

}  // namespace cumix
