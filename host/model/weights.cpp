#include "host/model/weights.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "host/model/linalg.hpp"

namespace cumix {
namespace {

/// Calls action(theirs, ours) for each network that both have.
template <class Action>
void each_pair(const ModelLayout& from, const ModelLayout& to, Action action) {
  for (const auto& [network, shape] : std::views::zip(to.networks, to.shapes)) {
    if (const auto twin = std::ranges::find(from.shapes, shape); twin != from.shapes.end()) {
      action(from.networks[twin - from.shapes.begin()], network);
    }
  }
}

/// Empty if the network adds nothing to the predictor.
template <class T>
std::span<T> output_weights(const Network& network, int predictor, std::span<T> all) {
  const Layer& last = network.layers.back();
  const auto unit = static_cast<int>(std::ranges::find(network.predictors, predictor) - network.predictors.begin());
  return unit < last.units ? all.subspan(last.unit(unit), 1 + last.inputs) : std::span<T>();
}

}  // namespace

// The variances are those of He and others (2015), for units that pass on half of theirs, and of LeCun for tanh. The
// first layer's biases spread the bends of its units over the data.
void draw_weights(const Layout& layout, RandomKey key, std::span<double> coefficients) {
  for (const Network& network : layout.networks) {
    for (const Layer& layer : network.layers) {
      const bool last = &layer == &network.layers.back();
      const double variance = last ? 1e-3 : network.activation == Activation::tanh ? 1 : 2;
      const double bound = std::sqrt(3 * variance / layer.inputs);
      const double bias_bound = &layer == &network.layers.front() ? 1 : 0;
      for (int place = layer.unit(0); place < layer.unit(layer.units); ++place) {
        const bool bias = (place - layer.unit(0)) % (1 + layer.inputs) == 0;
        coefficients[place] = (bias ? bias_bound : bound) * (2 * key.uniform(place - layout.first_weight()) - 1);
      }
    }
  }
}

void copy_hidden_layers(const ModelLayout& from, std::span<const double> theirs, const ModelLayout& to,
                        std::span<double> ours) {
  each_pair(from, to, [&](const Network& old, const Network& own) {
    std::copy(&theirs[old.first_coefficient()], &theirs[old.layers.back().first_coefficient],
              &ours[own.first_coefficient()]);
  });
}

void add_outputs(const ModelLayout& from, int their_predictor, std::span<const double> theirs, double factor,
                 const ModelLayout& to, int our_predictor, std::span<double> ours) {
  each_pair(from, to, [&](const Network& old, const Network& own) {
    const std::span<const double> source = output_weights(old, their_predictor, theirs);
    if (const std::span<double> target = output_weights(own, our_predictor, ours); !source.empty() && !target.empty()) {
      add_scaled(target, factor, source);
    }
  });
}

std::string weight_name(const Structure& structure, const ModelLayout& layout, int coefficient) {
  const auto network = std::ranges::upper_bound(layout.networks, coefficient, {}, &Network::first_coefficient) - 1;
  const auto layer = std::ranges::upper_bound(network->layers, coefficient, {}, &Layer::first_coefficient) - 1;
  const int place = coefficient - layer->first_coefficient;
  return fmt::format("{}[{}]:{}:{}", structure.design.networks[layout.shapes[network - layout.networks.begin()]].name,
                     layer - network->layers.begin() + 1, place / (1 + layer->inputs) + 1, place % (1 + layer->inputs));
}

}  // namespace cumix
