#include <cstddef>

#include "kernels/cpu/products.hpp"
#include "kernels/cpu/square.hpp"
#include "kernels/cpu/target.hpp"
#include "kernels/stages/units.hpp"

// Dense layers on one tile.
//
// Lines are 1 KB apart, so the same rows of all a layer's units would fall into a few sets of the first-level cache.
// A layer's lines are therefore used as panels: two vectors of rows for one unit after another, and then the next rows.

namespace cumix::cpu {
namespace {

template <class Real>
class DenseLayers {
 public:
  explicit DenseLayers(const NetworkJob& job)
      : job_(job),
        network_(*job.network),
        layers_(network_.layers.data()),
        last_(static_cast<int>(network_.layers.size()) - 1),
        panels_(job.vectors / 2),
        kept_scale_(1 / (1 - job.step.dropout)) {}

  void forward() const {
    const V* const data = static_cast<const V*>(job_.data);
    each_cell(inputs_of(0), [&](V& cell, int unit, int v) { cell = data[network_.inputs[unit] * line + v]; });
    for (int depth = 0; depth < last_; ++depth) {
      hidden_layer(depth);
    }
    weighted_sums(last_, [&](int unit, int v, V sum) { predictor(unit, v) = predictor(unit, v) + sum; });
  }

  void backward() const {
    each_cell(deltas_of(last_), [&](V& cell, int unit, int v) { cell = predictor(unit, v); });
    for (int depth = last_; depth >= 0; --depth) {
      add_gradient(depth);
      if (depth > 0) {
        pass_back(depth);
      }
    }
  }

 private:
  using V = TargetLane<Real>;
  using Blocks = Products<V>;
  using Native = typename Square<V>::Native;
  using Index = std::ptrdiff_t;
  static constexpr Index line = Lines<V>::vectors;
  static constexpr int lanes = V::size;
  static constexpr int panel_rows = 2 * lanes;
  static constexpr int unit_block = Blocks::row_block == 2 ? 6 : 8;

  struct Panels {
    V* first;
    Index units;

    [[nodiscard]] CUMIX_LANE V* panel(int index) const { return first + 2 * units * index; }
    [[nodiscard]] CUMIX_LANE V& at(Index unit, int v) const { return panel(v >> 1)[2 * unit + (v & 1)]; }
  };

  [[nodiscard]] V* work_line(int index) const { return static_cast<V*>(job_.work) + index * line; }
  [[nodiscard]] CUMIX_LANE V& predictor(int unit, int v) const { return work_line(network_.predictors[unit])[v]; }
  [[nodiscard]] bool rectified() const { return network_.activation == Activation::relu; }
  [[nodiscard]] const Real* coefficient(int index) const {
    return static_cast<const Real*>(job_.weights) + (index - layers_[0].first_coefficient);
  }

  [[nodiscard]] Panels inputs_of(int depth) const {
    return {work_line(job_.step.scratch + layers_[depth].input_line()), layers_[depth].inputs};
  }

  /// Forward, these hold the slopes of the units. A ReLU's value tells its slope, so there they take its place.
  [[nodiscard]] Panels deltas_of(int depth) const {
    return depth < last_ && rectified()
               ? inputs_of(depth + 1)
               : Panels{work_line(job_.step.scratch + layers_[depth].unit_line()), layers_[depth].units};
  }

  template <class Action>
  CUMIX_LANE void each_cell(Panels panels, Action action) const {
    for (int unit = 0; unit < panels.units; ++unit) {
      for (int v = 0; v < 2 * panels_; ++v) {
        action(panels.at(unit, v), unit, v);
      }
    }
  }

  /// sum[p][r] += the sum over c of scalars[p * apart + c * step] times vectors[c * width + r].
  template <int count, int width>
  static CUMIX_LANE void accumulate(V (&sum)[count][width], const Real* scalars, Index apart, Index step,
                                    const V* vectors, Index terms) {
#pragma GCC unroll 4
    for (const V* const end = vectors + terms * width; vectors != end; vectors += width, scalars += step) {
      Blocks::template each<count, width>(
          [&](int p, int r) { sum[p][r] = multiply_add(V(scalars[p * apart]), vectors[r], sum[p][r]); });
    }
  }

  /// Calls finish(p, v, sum) for `count` sums over the units of `from`. A few panels at a time stay in the cache.
  template <bool biased, class Finish>
  CUMIX_LANE void multiply(Panels from, int count, const Real* weights, Index apart, Index step, Finish finish) const {
    constexpr int together = 256 / sizeof(V) / 2;
    for (int start = 0; start < panels_; start += together) {
      const int end = start + together < panels_ ? start + together : panels_;
      Blocks::template in_blocks<unit_block>(count, [&]<int size>(int first) {
        const Real* const own = weights + first * apart;
        for (int panel = start; panel < end; ++panel) {
          V sum[size][2];
          Blocks::template each<size, 2>([&](int p, int r) { sum[p][r] = biased ? V(own[p * apart - 1]) : V(0); });
          accumulate(sum, own, apart, step, from.panel(panel), from.units);
          Blocks::template each<size, 2>([&](int p, int r) { finish(first + p, 2 * panel + r, sum[p][r]); });
        }
      });
    }
  }

  template <class Finish>
  [[gnu::flatten, gnu::noinline]] void weighted_sums(int depth, Finish finish) const {
    const Layer layer = layers_[depth];
    multiply<true>(inputs_of(depth), layer.units, coefficient(layer.first_coefficient + 1), 1 + layer.inputs, 1,
                   finish);
  }

  /// A ReLU is applied in registers. The others take too many of those, and follow while the sums are in the cache.
  void hidden_layer(int depth) const {
    const Panels values = inputs_of(depth + 1);
    const Panels slopes = deltas_of(depth);
    if (rectified()) {
      weighted_sums(depth,
                    [values](int unit, int v, V sum) { values.at(unit, v) = activate(Activation::relu, sum).value; });
    } else {
      weighted_sums(depth, [values](int unit, int v, V sum) { values.at(unit, v) = sum; });
      activate_all(values.first, slopes.first, values.units * panels_);
    }
    if (job_.step.dropout > 0) {
      drop_units(depth, values);
      if (!rectified()) {
        drop_units(depth, slopes);
      }
    }
  }

  [[gnu::flatten]] void activate_all(V* values, V* slopes, Index pairs) const {
    using Pair = typename V::template Resized<2>;
    const Activation activation = network_.activation;
    for (Index i = 0; i < pairs; ++i) {
      const Activated<Pair> unit = activate(activation, reinterpret_cast<Pair*>(values)[i]);
      reinterpret_cast<Pair*>(values)[i] = unit.value;
      reinterpret_cast<Pair*>(slopes)[i] = unit.slope;
    }
  }

  void drop_units(int depth, Panels panels) const {
    const auto scale = static_cast<Real>(kept_scale_);
    for (int unit = 0; unit < panels.units; ++unit) {
      const Dropout dropout(job_.step.dropout, job_.key, layers_[depth].unit(unit));
      for (int panel = 0; panel < panels_; ++panel) {
        Real* const cells = reinterpret_cast<Real*>(&panels.at(unit, 2 * panel));
        const auto first_row = static_cast<std::uint32_t>(job_.origin) + panel * panel_rows;
#pragma omp simd
        for (int row = 0; row < panel_rows; ++row) {
          cells[row] *= dropout.drops(first_row + row) ? Real(0) : scale;
        }
      }
    }
  }

  template <class Finish>
  [[gnu::flatten, gnu::noinline]] void pass_back(int depth, Finish finish) const {
    const Layer layer = layers_[depth];
    multiply<false>(deltas_of(depth), layer.inputs, coefficient(layer.back_coefficient + 1), 1, 1 + layer.inputs,
                    finish);
  }

  /// Writes the deltas of the layer before.
  void pass_back(int depth) const {
    const Panels out = deltas_of(depth - 1);
    if (rectified()) {
      pass_back(depth, [out, scale = V(kept_scale_)](int unit, int v, V sum) {
        out.at(unit, v) = select(out.at(unit, v) > V(0), sum * scale, V(0));
      });
    } else {
      pass_back(depth, [out](int unit, int v, V sum) { out.at(unit, v) = out.at(unit, v) * sum; });
    }
  }

  /// The inputs are turned so that they run along the lanes. Sums over rows then need no sums across lanes, which would
  /// cost a small batch more than its products do.
  void add_gradient(int depth) const {
    const Layer layer = layers_[depth];
    const Index gradient = layer.first_coefficient - layers_[0].first_coefficient;
    add_biases(deltas_of(depth), gradient, 1 + layer.inputs);
    for (int first = 0; first < layer.inputs; first += panel_rows) {
      if (layer.inputs - first > lanes) {
        add_strip<2>(depth, first, gradient + 1 + first);
      } else {
        add_strip<1>(depth, first, gradient + 1 + first);
      }
    }
  }

  [[gnu::flatten]] void add_biases(Panels deltas, Index gradient, Index apart) const {
    Blocks::template in_blocks<8>(static_cast<int>(deltas.units), [&]<int size>(int first) {
      V sum[size];
      Blocks::template each<1, size>([&](int /*only*/, int p) { sum[p] = V(0); });
      for (int panel = 0; panel < panels_; ++panel) {
        const V* const own = &deltas.at(first, 2 * panel);
        Blocks::template each<1, size>([&](int /*only*/, int p) { sum[p] = sum[p] + (own[2 * p] + own[2 * p + 1]); });
      }
      Real totals[divide_up(size, lanes) * lanes];
      Blocks::template lane_totals<size>(sum, totals);
      deliver<size>(gradient + first * apart, apart, totals, 1, 1);
    });
  }

  /// strip[row * width + r] gets the row's inputs from first + r * lanes on, and repeats the last one past their end.
  template <int width>
  CUMIX_LANE void turn(Panels inputs, int first, V* strip) const {
    for (int v = 0; v < 2 * panels_; ++v) {
      for (int r = 0; r < width; ++r) {
        Native square[lanes];
        Blocks::template each<1, lanes>([&](int /*only*/, int i) {
          const Index unit = first + r * lanes + i;
          square[i] = std::bit_cast<Native>(inputs.at(unit < inputs.units ? unit : inputs.units - 1, v));
        });
        Square<V>::transpose(square);
        Blocks::template each<1, lanes>(
            [&](int /*only*/, int i) { strip[(v * lanes + i) * width + r] = std::bit_cast<V>(square[i]); });
      }
    }
  }

  /// For the weights of `width` vectors of inputs, from number `first` on.
  template <int width>
  [[gnu::flatten, gnu::noinline]] void add_strip(int depth, int first, Index gradient) const {
    const Panels inputs = inputs_of(depth);
    const Panels deltas = deltas_of(depth);
    const Index left = inputs.units - first;
    V strip[line * lanes * width];
    turn<width>(inputs, first, strip);
    Blocks::template in_blocks<unit_block>(static_cast<int>(deltas.units), [&]<int size>(int first_unit) {
      V sum[size][width];
      Blocks::template each<size, width>([&](int p, int r) { sum[p][r] = V(0); });
      for (int panel = 0; panel < panels_; ++panel) {
        accumulate(sum, reinterpret_cast<const Real*>(&deltas.at(first_unit, 2 * panel)), panel_rows, 1,
                   strip + panel * panel_rows * width, panel_rows);
      }
      V found[size][width];
      Blocks::template each<size, width>([&](int p, int r) { found[p][r] = sum[p][r]; });
      const Index apart = 1 + inputs.units;
      const Real* const cells = reinterpret_cast<const Real*>(found);
      if (left >= width * lanes) {
        deliver<size>(gradient + first_unit * apart, apart, cells, width * lanes, width * lanes);
      } else {
        deliver<size>(gradient + first_unit * apart, apart, cells, width * lanes, left);
      }
    });
  }

  /// Gives the gradient `count` cells for each of so many units, from place `first` on.
  template <int units>
  CUMIX_LANE void deliver(Index first, Index apart, const Real* cells, Index cells_apart, Index count) const {
    const auto each_run = [&](auto* out, auto combine) {
      Blocks::template each<1, units>([&](int /*only*/, int p) {
#pragma omp simd
        for (Index i = 0; i < count; ++i) {
          combine(out[first + p * apart + i], cells[p * cells_apart + i]);
        }
      });
    };
    const auto add = [](auto& sum, Real cell) { sum += cell; };
    if (job_.overwrites) {
      each_run(static_cast<Real*>(job_.gradient), [](Real& sum, Real cell) { sum = cell; });
    } else if (job_.gradient != nullptr) {
      each_run(static_cast<Real*>(job_.gradient), add);
    } else {
      each_run(job_.sums, add);
    }
  }

  const NetworkJob job_;
  const Network& network_;
  const Layer* layers_;
  int last_;  ///< The layer of outputs.
  int panels_;
  double kept_scale_;
};

template <class Real>
void run_layers(const NetworkJob& job) {
  const DenseLayers<Real> layers(job);
  job.step.backward ? layers.backward() : layers.forward();
}

}  // namespace

template <>
void run_network<target_set>(const NetworkJob& job, Precision precision) {
  precision == Precision::float32 ? run_layers<float>(job) : run_layers<double>(job);
}

}  // namespace cumix::cpu
