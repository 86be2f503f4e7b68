#include "host/search/folds.hpp"

#include "host/model/units.hpp"
#include "host/search/draws.hpp"
#include "kernels/math/samplers.hpp"

namespace cumix {

Folds::Folds(const Engine& engine, std::span<const Row> order, const Options& options, Copies copies)
    : engine_(engine), ranks_(order.size()), count_(options.folds), seed_(options.seed), copies_(copies) {
  for (Row rank = 0; rank < std::ssize(order); ++rank) {
    ranks_[order[rank]] = rank;
  }
}

VariantEditor Folds::keeping(bool held_out) const {
  return [this, held_out](int fold, std::span<double> weights) {
    weigh_units(engine_, weights, [&](Row unit, double weight) {
      const double share = share_in(fold, ranks_[unit], copies_ == Copies::spread ? copies_of(weight) : 1);
      return weight * (held_out ? share : 1 - share);
    });
  };
}

double Folds::share_in(int fold, Row rank, double copies) const {
  if (copies == 1) {
    return rank % count_ == fold ? 1 : 0;
  }
  Draws draws({RandomKey{seed_, Purpose::folds}.bits(rank), Purpose::folds});
  auto uniform = [&] { return draws.uniform(); };
  double taken = 0;
  double left = copies;
  for (int earlier = 0; earlier <= fold; ++earlier, left -= taken) {
    taken = earlier + 1 == count_ ? left : draw_binomial(left, 1.0 / (count_ - earlier), uniform);
  }
  return taken / copies;
}

}  // namespace cumix
