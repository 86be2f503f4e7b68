#include "host/solvers/anderson.hpp"

#include <vector>

namespace cumix {

Vector Anderson::next(const Vector& image, const Vector& residual) {
  constexpr std::size_t remembered = 10;
  std::vector<Entry> changes(history_.begin(), history_.end());
  Matrix products(static_cast<int>(changes.size()));
  Vector shares(changes.size());
  for (int j = 0; j < products.size(); ++j) {
    add_scaled(changes[j].image, -1, image);
    add_scaled(changes[j].residual, -1, residual);
    shares[j] = -dot(changes[j].residual, residual);
    for (int i = 0; i <= j; ++i) {
      products(i, j) = products(j, i) = dot(changes[i].residual, changes[j].residual) * (i == j ? 1 + 1e-8 : 1);
    }
  }
  Vector mixture = image;
  if (!changes.empty() && cholesky(products)) {
    solve_lower(products, shares);
    solve_lower_transposed(products, shares);
    for (int j = 0; j < products.size(); ++j) {
      add_scaled(mixture, shares[j], changes[j].image);
    }
  }
  history_.push_back({image, residual});
  if (history_.size() > remembered) {
    history_.pop_front();
  }
  return mixture;
}

}  // namespace cumix
