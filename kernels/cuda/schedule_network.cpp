#include "kernels/cuda/blas.hpp"
#include "kernels/cuda/network_kernels.hpp"
#include "kernels/cuda/schedule.hpp"

// A network as cuBLAS products. Sets have different weights, so each has products of its own.

namespace cumix::cuda {
namespace {

/// One NetworkStep on one tile.
struct Products {
  const Network& network;
  const NetworkStep& step;
  const std::map<int, Row>& offsets;
  const Blas& blas;
  const TileJob& job;
  const Tile& tile = job.tile;
  Row stride = static_cast<Row>(tile.sets) * tile.rows;

  [[nodiscard]] void* lines(int first, int set) const {
    return static_cast<std::byte*>(tile.line_at(step.scratch + first)) + real_bytes(tile.precision) * set * tile.rows;
  }

  /// With a column for each unit, whose bias is first.
  [[nodiscard]] Matrix weights(const Layer& layer, int set) const {
    const Row length = aligned(1 + layer.inputs);
    const Row offset = offsets.at(step.backward ? layer.back_coefficient : layer.first_coefficient);
    return {job.coefficients + offset * tile.sets + real_bytes(tile.precision) * set * length, length * tile.sets,
            step.backward};
  }

  void forward() const {
    for (std::size_t depth = 0; depth < network.layers.size(); ++depth) {
      const Layer& layer = network.layers[depth];
      const bool hidden = depth + 1 < network.layers.size();
      for (int set = 0; set < tile.sets; ++set) {
        blas.multiply(tile.precision, tile.rows, 1 + layer.inputs, layer.units, {lines(layer.first_line, set), stride},
                      weights(layer, set),
                      lines(hidden ? network.layers[depth + 1].input_line() : layer.unit_line(), set), stride, false);
      }
      if (hidden) {
        activate_layer(tile, step, network.activation, layer, network.layers[depth + 1]);
      }
    }
  }

  /// Each slice's gradient goes to the partials, in the order of the coefficients: by set, and then by slice.
  void backward(Row slice_rows) const {
    for (std::size_t depth = network.layers.size(); depth-- > 0;) {
      const Layer& layer = network.layers[depth];
      for (int set = 0; set < tile.sets; ++set) {
        const Matrix deltas{lines(layer.unit_line(), set), stride};
        blas.cross_slices(tile.precision, tile.rows / slice_rows, slice_rows, 1 + layer.inputs,
                          {lines(layer.first_line, set), stride}, layer.units, deltas,
                          partials(set * (tile.rows / slice_rows), layer.first_coefficient), 1 + layer.inputs,
                          network.coefficients());
        if (depth > 0) {
          blas.multiply(tile.precision, tile.rows, layer.units, 1 + layer.inputs, deltas, weights(layer, set),
                        lines(layer.first_line, set), stride, false);
        }
      }
      if (depth > 0) {
        chain_layer(tile, step.scratch, network.layers[depth - 1], layer);
      }
    }
  }

  [[nodiscard]] void* partials(Row slice, int coefficient) const {
    return static_cast<std::byte*>(job.partials) +
           real_bytes(tile.precision) * (slice * network.coefficients() + coefficient - network.first_coefficient());
  }
};

}  // namespace

void Schedule::add(const NetworkStep& step) {
  const Network& network = plan_.layout.networks[step.network];
  // Both ways and both sweeps share segments, so a plan without its gradient is packed as one with it.
  for (const Layer& layer : network.layers) {
    for (const int first : {layer.first_coefficient, layer.back_coefficient}) {
      if (!layer_offsets_.contains(first)) {
        layer_offsets_[first] =
            add_segment(progression(first, layer.units, 1 + layer.inputs), 1 + layer.inputs, aligned(1 + layer.inputs));
      }
    }
  }
  partials_ = std::max<Row>(partials_, step.backward ? network.coefficients() : 0);
  actions_.emplace_back(
      [this, step, &network, blas = &store_.context->blas(), inputs = add_list(network.inputs),
       predictors = add_list(network.predictors),
       target = add_list(std::vector{SumIndex::gradient + network.first_coefficient()})](const TileJob& job) {
        const Tile& tile = job.tile;
        const Products products{network, step, layer_offsets_, *blas, job};
        if (!step.backward) {
          load_inputs(tile, step.scratch, network.layers.front(), on_device<int>(inputs));
          products.forward();
        }
        exchange_outputs(tile, step, network.layers.back(), on_device<int>(predictors));
        if (step.backward) {
          products.backward(store_.slice_rows);
          const auto slices = static_cast<int>(tile.rows / store_.slice_rows);
          const int size = network.coefficients();
          add_slices(tile, {tile.precision, job.partials, slices, size, 1, size, Row{size} * slices},
                     on_device<int>(target), job.sums, plan_.sums.size);
        }
      });
}

}  // namespace cumix::cuda
