#pragma once

#include "kernels/cpu/products.hpp"

namespace cumix::cpu {

/// A FormStep on one tile, in register blocks.
template <class V>
class FormSteps {
 public:
  using Real = typename V::Real;

  /// `y` is the tile's first slot of the vector.
  FormSteps(const FormStep& step, const V* y, V* work, const Real* coefficients, int vectors, Prefetcher<V>& prefetcher)
      : step_(step),
        shape_(step.shape),
        members_(step.members.data()),
        count_(static_cast<int>(step.members.size())),
        y_(y),
        work_(work),
        coefficients_(coefficients),
        vectors_(vectors),
        prefetcher_(prefetcher) {}

  [[gnu::noinline]] void write_values() {
    each_mean([&](V& mean, int /*member*/, int j, int v) { mean = y_[j * shape_.data_stride * line + v] - mean; });
    if (shape_.kind == Kind::triangular) {
      for (int m = 0; m < count_; ++m) {
        write_triangular(m);
      }
    } else {
      // The constants of so many members stay in the first-level cache.
      const int together = has_means() ? 1 : 4 * (1 + 128 / shape_.dimension);
      for (int first = 0; first < count_; first += together) {
        const int count = count_ - first < together ? count_ - first : together;
        shape_.kind == Kind::linear ? write_flat<Kind::linear>(first, count) : write_flat<Kind::diagonal>(first, count);
      }
    }
  }

  [[gnu::noinline]] void add_sums(double* sums) {
    const std::ptrdiff_t size = shape_.sums();
    if (shape_.kind == Kind::linear) {
      Blocks::cross_lines(
          shape_.dimension, count_, [y = values<V>(0, 0)](int j) { return &y[j]; }, [&](int m) { return own_line(m); },
          [&](int m) { return sums + m * size; }, vectors_, prefetcher_);
    } else if (shape_.kind == Kind::diagonal) {
      // A few members' lines and a few coordinates at a time, which both stay in the first-level cache.
      constexpr int together = 16;
      for (int first = 0; first < count_; first += together) {
        Blocks::template in_blocks<4>(shape_.dimension, [&]<int width>(int j) {
          for (int m = first; m < count_ && m < first + together; ++m) {
            add_squares<width>(m, j, sums + m * size);
          }
        });
      }
    } else {
      for (int m = 0; m < count_; ++m) {
        add_triangle(m, sums + m * size);
      }
    }
    each_mean([&](V& mean, int m, int /*j*/, int v) { mean = mean * own_line(m)[v]; });
  }

  [[gnu::noinline]] void add_slopes() const {
    for (int m = 0; m < count_; ++m) {
      for (int v = 0; v < vectors_; ++v) {
        add_form_slopes(shape_, values<V>(m, v), constants(m), own_line(m)[v], Lines<V>{work_ + step_.out * line + v});
      }
    }
  }

 private:
  using Blocks = Products<V>;
  using Kind = FormShape::Kind;
  using Pair = typename V::template Resized<2>;
  static constexpr std::ptrdiff_t line = Lines<V>::vectors;

  [[nodiscard]] bool has_means() const { return members_[0].means >= 0; }
  [[nodiscard]] V* own_line(int m) const { return work_ + members_[m].line * line; }
  [[nodiscard]] const Real* constants(int m) const { return coefficients_ + members_[m].first_constant; }

  /// What stands for y in a member, from vector v of the tile on.
  template <class Lane>
  [[nodiscard]] CUMIX_LANE Spaced<const Lane> values(int m, int v) const {
    return {reinterpret_cast<const Lane*>((has_means() ? work_ + members_[m].means * line : y_) + v),
            (has_means() ? 1 : shape_.data_stride) * std::ptrdiff_t{Lines<Lane>::vectors}};
  }

  template <class Action>
  CUMIX_LANE void each_mean(Action action) const {
    for (int m = 0; m < count_ && has_means(); ++m) {
      for (int j = 0; j < shape_.dimension; ++j) {
        V* const means = work_ + (members_[m].means + j) * line;
        for (int v = 0; v < vectors_; ++v) {
          action(means[v], m, j, v);
        }
      }
    }
  }

  [[gnu::flatten]] void write_triangular(int m) {
    const FormShape shape = shape_;
    const Real* const own = constants(m);
    Spaced<const Pair> y = values<Pair>(m, 0);
    auto* const out = reinterpret_cast<Pair*>(own_line(m));
    Prefetcher<V> prefetcher = prefetcher_;
    for (int v = 0, end = vectors_ / 2; v < end; ++v, ++y.first) {
      prefetcher.advance();
      out[v] = triangular_form<Pair>(shape, y, own);
    }
    prefetcher_ = prefetcher;
  }

  /// Slots lie a multiple of the cache's stride apart, and would evict each other. So each pair of vectors is first
  /// copied to the scratch, coordinate after coordinate.
  template <Kind kind>
  [[gnu::noinline, gnu::flatten]] void write_flat(int first, int count) {
    const int dimension = shape_.dimension;
    V* const packed = work_ + step_.scratch * line;
    for (int v = 0; v < vectors_; v += 2) {
      const Spaced<const V> y = values<V>(first, v);
      for (std::ptrdiff_t j = 0; j < dimension; ++j) {
        packed[2 * j] = y[j];
        packed[2 * j + 1] = (&y[j])[1];
      }
      Blocks::template in_blocks<4>(count, [&]<int size>(int offset) {
        const Real* own[size];
        Blocks::template each<1, size>([&](int /*only*/, int m) { own[m] = constants(first + offset + m); });
        Pair sums[size];
        flat_forms<kind>(dimension, reinterpret_cast<const Pair*>(packed), own, sums);
        Blocks::template each<size, 2>(
            [&](int m, int half) { own_line(first + offset + m)[v + half].part[0] = sums[m].part[half]; });
      });
    }
  }

  template <int width>
  [[gnu::flatten]] void add_squares(int m, int first, double* sums) {
    const Spaced<const V> y = values<V>(m, 0);
    const V* const g = own_line(m);
    const V* columns[width];
    V centre[width];
    V plain[width];
    V squares[width];
    Blocks::template each<1, width>([&](int /*only*/, int j) {
      columns[j] = &y[first + j];
      centre[j] = V(-constants(m)[1 + first + j]);
      plain[j] = squares[j] = V(0);
    });
    Prefetcher<V> prefetcher = prefetcher_;
    for (int count = 0; count < 4; ++count) {
      prefetcher.advance();
    }
    prefetcher_ = prefetcher;
    for (int v = 0, end = vectors_; v < end; ++v) {
      Blocks::template each<1, width>([&](int /*only*/, int j) {
        const V residual = centre[j] + columns[j][v];
        const V weighted = g[v] * residual;
        plain[j] = plain[j] + weighted;
        squares[j] = multiply_add(weighted, residual, squares[j]);
      });
    }
    Blocks::template add_lanes<width>(plain, sums + first);
    Blocks::template add_lanes<width>(squares, sums + shape_.dimension + first);
  }

  /// Writes g (y - centre) for some coordinates to the scratch, and adds their sums.
  template <int width>
  [[gnu::flatten]] void weigh(int m, int first, double* sums) const {
    const Spaced<const V> y = values<V>(m, 0);
    const V* const g = own_line(m);
    V* const out = work_ + step_.scratch * line;
    const V* columns[width];
    V centre[width];
    V plain[width];
    Blocks::template each<1, width>([&](int /*only*/, int j) {
      columns[j] = &y[first + j];
      centre[j] = V(-constants(m)[1 + first + j]);
      plain[j] = V(0);
    });
    for (int v = 0, end = vectors_; v < end; ++v) {
      const V weight = g[v];
      Blocks::template each<1, width>([&](int /*only*/, int j) {
        const V weighted = weight * (centre[j] + columns[j][v]);
        out[j * line + v] = weighted;
        plain[j] = plain[j] + weighted;
      });
    }
    Blocks::template add_lanes<width>(plain, sums + first);
  }

  void add_triangle(int m, double* sums) {
    for (int first = 0; first < shape_.dimension; first += panel_rows) {
      const int length = shape_.row_length(first);
      Blocks::template in_blocks<panel_rows>(length - first,
                                             [&]<int width>(int /*only*/) { weigh<width>(m, first, sums); });
      Blocks::cross_lines(
          length, length - first, [y = values<V>(m, 0)](int i) { return &y[i]; },
          [&](int j) { return work_ + (step_.scratch + j) * line; },
          [&](int j) { return sums + shape_.row_sums(first + j); }, vectors_, prefetcher_);
    }
  }

  const FormStep& step_;
  FormShape shape_;
  const FormMember* members_;
  int count_;
  const V* y_;
  V* work_;
  const Real* coefficients_;
  int vectors_;
  Prefetcher<V>& prefetcher_;
};

}  // namespace cumix::cpu
