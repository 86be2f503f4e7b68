#pragma once

#include <cstdint>
#include <span>
#include <vector>
#include "kernels/portable.hpp"

namespace cumix {

enum class Activation : std::uint8_t { relu, tanh, gelu, softplus };

/// A dense layer. Its coefficients are each unit's bias and then its weights, one unit after another.
struct Layer {
  int inputs = 0;
  int units = 0;
  int first_coefficient = 0;
  int first_line = 0;  ///< In the network's scratch: a line to spare, its inputs, and then a line for each unit.
  /// Where the weights are that derivatives pass back through: its own, unless the derivatives by its units are still
  /// to be combined, as those of a Form's means are.
  int back_coefficient = first_coefficient;

  [[nodiscard]] CUMIX_LANE int unit(int index) const { return first_coefficient + index * (1 + inputs); }
  [[nodiscard]] CUMIX_LANE int input_line() const { return first_line + 1; }
  [[nodiscard]] CUMIX_LANE int unit_line() const { return input_line() + inputs; }
};

/// Hidden layers, and then a linear one whose units are added to predictors.
struct Network {
  std::vector<int> inputs;      ///< Slots.
  std::vector<int> predictors;  ///< By unit of the last layer.
  Activation activation = Activation::relu;
  double dropout = 0;  ///< The chance that a hidden unit is left out of a row, in a pass that drops any.
  std::vector<Layer> layers = {};

  [[nodiscard]] int first_coefficient() const { return layers.front().first_coefficient; }
  [[nodiscard]] int coefficients() const { return layers.back().unit(layers.back().units) - first_coefficient(); }
  [[nodiscard]] int lines() const { return layers.back().unit_line() + layers.back().units; }

  [[nodiscard]] std::vector<int> widths() const {
    std::vector<int> all;
    for (const Layer& layer : std::span(layers).first(layers.size() - 1)) {
      all.push_back(layer.units);
    }
    return all;
  }
};

}  // namespace cumix
