#include <algorithm>
#include <ranges>

#include "host/model/joint_forms.hpp"
#include "host/model/lowering.hpp"

// The networks of a Lowering. Each has an output for every copy of a predictor that it adds to.

namespace cumix {
namespace {

int unit_of(const Network& network, int predictor) {
  return static_cast<int>(std::ranges::find(network.predictors, predictor) - network.predictors.begin());
}

/// Combines the numbers of the last layer's units that are the means of one vector. `first` is where that layer is in
/// `numbers`, and place(predictor) gives the network's name for one of the model's.
template <class Place>
void combine_means(const ModelLayout& model, std::span<const double> coefficients, const Network& network, Place place,
                   std::span<double> numbers, int first) {
  const Layer& last = network.layers.back();
  for (const Joint& joint : model.joints) {
    for (int k = 0; k < joint.components.size() && joint.moving; ++k) {
      const Members& members = joint.components[k];
      if (const int unit = unit_of(network, place(members.first)); unit < last.units) {
        const MeanFactors factors(model, joint, k, coefficients);
        for (int c = 0; c <= last.inputs; ++c) {
          factors.combine([&](int j) -> double& { return numbers[first + (unit + j) * (1 + last.inputs) + c]; });
        }
      }
    }
  }
}

}  // namespace

void Lowering::add_networks() {
  for (const Network& source : model_.networks) {
    Network network = source;
    network.predictors.clear();
    for (const auto& [from, to] : copies_) {
      network.predictors.insert(network.predictors.end(), std::ranges::count(source.predictors, from), to);
    }
    if (!network.predictors.empty()) {
      layout.add_network(std::move(network), source.widths());
      sources_.push_back(&source);
    }
  }
  for (Network& network : layout.networks) {
    Layer& last = network.layers.back();
    last.back_coefficient = std::exchange(layout.coefficients, layout.coefficients + last.units * (1 + last.inputs));
  }
}

void Lowering::lower_networks(std::span<const double> coefficients, std::span<double> lowered) const {
  for (const auto& [network, source] : std::views::zip(layout.networks, sources_)) {
    const Layer& last = network.layers.back();
    std::copy_n(&coefficients[source->first_coefficient()], last.first_coefficient - network.first_coefficient(),
                &lowered[network.first_coefficient()]);
    for (const auto& [from, to] : copies_) {
      if (const int unit = unit_of(network, to); unit < last.units) {
        std::copy_n(&coefficients[source->layers.back().unit(unit_of(*source, from))], 1 + last.inputs,
                    &lowered[last.unit(unit)]);
      }
    }
    if (outputs.empty()) {
      std::copy_n(&lowered[last.first_coefficient], last.units * (1 + last.inputs), &lowered[last.back_coefficient]);
      combine_means(
          model_, coefficients, network, [&](int own) { return places_[own]; }, lowered, last.back_coefficient);
    }
  }
}

void Lowering::lift_networks(std::span<const double> coefficients, std::span<const double> found,
                             std::span<double> gradient) const {
  for (const auto& [network, source] : std::views::zip(layout.networks, sources_)) {
    const Layer& last = source->layers.back();
    std::copy_n(&found[network.first_coefficient()], last.first_coefficient - source->first_coefficient(),
                &gradient[source->first_coefficient()]);
    for (int unit = 0; unit < last.units; ++unit) {
      std::copy_n(&found[network.layers.back().unit(unit_of(network, places_[source->predictors[unit]]))],
                  1 + last.inputs, &gradient[last.unit(unit)]);
    }
    combine_means(model_, coefficients, *source, std::identity(), gradient, last.first_coefficient);
  }
}

}  // namespace cumix
