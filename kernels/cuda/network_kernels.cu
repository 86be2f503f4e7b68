#include "kernels/cuda/network_kernels.hpp"
#include "kernels/cuda/views.cuh"
#include "kernels/stages/units.hpp"

namespace cumix::cuda {
namespace {

/// A thread has one row of one set, and the grid's second dimension is the unit.
template <class Real>
struct UnitThread {
  __device__ explicit UnitThread(const Tile& tile)
      : cells(static_cast<Row>(tile.sets) * tile.rows), work{static_cast<Real*>(tile.work) + cell, cells} {}

  [[nodiscard]] __device__ bool active() const { return cell < cells; }

  int unit = static_cast<int>(blockIdx.y);
  Row cell = thread_index();
  Row cells;
  Strided<Real> work;
};

template <class Real>
__global__ void input_kernel(const Tile tile, int first, const int* slots) {
  if (const UnitThread<Real> own(tile); own.active()) {
    const auto* const data = static_cast<const Real*>(tile.data) + own.cell % tile.rows;
    own.work[first + own.unit] = own.unit == 0 ? Real(1) : data[slots[own.unit - 1] * tile.data_stride];
  }
}

template <class Real>
__global__ void activation_kernel(const Tile tile, const NetworkStep step, Activation activation, const Layer layer,
                                  const Layer next) {
  const UnitThread<Real> own(tile);
  if (!own.active()) {
    return;
  }
  Real scale = 1;
  if (step.dropout > 0) {
    const RandomKey key = tile.keys == nullptr ? RandomKey() : tile.keys[own.cell / tile.rows];
    const auto row = static_cast<std::uint32_t>(tile.origin + own.cell % tile.rows);
    scale = Dropout(step.dropout, key, layer.unit(own.unit)).drops(row) ? 0 : static_cast<Real>(1 / (1 - step.dropout));
  }
  Real& value = own.work[step.scratch + next.input_line() + own.unit];
  const Activated<Real> result = activate(activation, value);
  value = result.value * scale;
  own.work[step.scratch + layer.unit_line() + own.unit] = result.slope * scale;
  if (own.unit == 0) {
    own.work[step.scratch + next.first_line] = 1;
  }
}

template <class Real>
__global__ void chain_kernel(const Tile tile, int deltas, int derivatives) {
  if (const UnitThread<Real> own(tile); own.active()) {
    own.work[deltas + own.unit] *= own.work[derivatives + own.unit];
  }
}

template <class Real>
__global__ void output_kernel(const Tile tile, int first, const int* predictors, bool backward) {
  if (const UnitThread<Real> own(tile); own.active()) {
    Real& predictor = own.work[tile.places[predictors[own.unit]]];
    if (backward) {
      own.work[first + own.unit] = predictor;
    } else {
      predictor += own.work[first + own.unit];
    }
  }
}

Grid unit_grid(const Tile& tile, int units) {
  return thread_each(static_cast<Row>(tile.sets) * tile.rows, units, tile.stream);
}

}  // namespace

void load_inputs(const Tile& tile, int scratch, const Layer& layer, const int* slots) {
  with_real(tile.precision, [&]<class Real>(Real /*type*/) {
    launch(input_kernel<Real>, unit_grid(tile, 1 + layer.inputs), tile, scratch + layer.first_line, slots);
  });
}

void activate_layer(const Tile& tile, const NetworkStep& step, Activation activation, const Layer& layer,
                    const Layer& next) {
  with_real(tile.precision, [&]<class Real>(Real /*type*/) {
    launch(activation_kernel<Real>, unit_grid(tile, layer.units), tile, step, activation, layer, next);
  });
}

void chain_layer(const Tile& tile, int scratch, const Layer& layer, const Layer& next) {
  with_real(tile.precision, [&]<class Real>(Real /*type*/) {
    launch(chain_kernel<Real>, unit_grid(tile, layer.units), tile, scratch + layer.unit_line(),
           scratch + next.input_line());
  });
}

void exchange_outputs(const Tile& tile, const NetworkStep& step, const Layer& layer, const int* predictors) {
  with_real(tile.precision, [&]<class Real>(Real /*type*/) {
    launch(output_kernel<Real>, unit_grid(tile, layer.units), tile, step.scratch + layer.unit_line(), predictors,
           step.backward);
  });
}

}  // namespace cumix::cuda
