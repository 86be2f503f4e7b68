#pragma once

#include <span>
#include <vector>

#include "kernels/cpu/batch.hpp"
#include "kernels/cpu/store.hpp"
#include "kernels/training/coordinates.hpp"

namespace cumix::cpu {

/// What training keeps for the coefficients of networks.
///
/// A small batch has only a few operations for each, so copying or converting them would cost as much as its products.
/// They are therefore stepped where the passes read them, in the engine's precision, and in slices that threads share.
class WeightState {
 public:
  /// For batches in so many pieces. It has as many slices.
  WeightState(const Layout& layout, const Coordinates& coordinates, const Settings& settings, int pieces,
              double loss_factor);

  /// The first parameter that is a network's.
  [[nodiscard]] int first_parameter() const { return first_parameter_; }

  /// These two take the values of all parameters.
  void reset(std::span<const double> values);
  void read(const Ledger& ledger, std::span<double> values) const;

  [[nodiscard]] std::span<std::byte> state() const { return {array(0), array(penalty_array)}; }

  /// For the pass of one piece.
  [[nodiscard]] HeldWeights held(const Ledger& ledger, int piece) const;

  /// Follows the passes of all pieces.
  void add_pieces(int slice);
  /// Follows that for all slices.
  [[nodiscard]] double squared_gradient() const;
  void step(int slice, const Optimiser& optimiser, const Ledger& ledger) const;

 private:
  /// A coefficient that is held at 0 or tied. Its gradient is the sum of those of its `fellows`, so that all take the
  /// same steps.
  struct Constrained {
    int place = 0;
    std::vector<int> fellows;
  };

  struct alignas(64) Slice {
    WeightSlice arrays;
    std::vector<Constrained> constrained;
    double squares = 0;
  };

  /// The state, the penalty, the gradient, and then that of each piece.
  static constexpr int penalty_array = 2 * field_count;
  static constexpr int gradient_array = penalty_array + 3;

  [[nodiscard]] std::byte* array(int index) const;
  [[nodiscard]] double get(int index, int place) const;
  void set(int index, int place, double value) const;

  BatchFunctions functions_;
  int real_bytes_;
  std::vector<int> parameters_;  ///< By coefficient; negative if it is held at 0.
  int first_parameter_;
  int stride_;
  LineBuffer numbers_;
  std::vector<Slice> slices_;
};

}  // namespace cumix::cpu
