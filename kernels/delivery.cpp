#include <algorithm>
#include <memory>

#include "kernels/engine.hpp"
#include "kernels/parallel.hpp"

namespace cumix {

// In pieces that stay in the cache, and within those in runs that do so even if the targets are a row-major matrix.
void Pass::deliver(Coefficients coefficients, const Delivery& delivery) {
  constexpr Row run_rows = 256;
  const Row width = std::ssize(delivery.targets);
  const Row piece_rows = std::min(delivery.rows, Row{8192} * delivery.threads);
  const auto values = std::make_unique_for_overwrite<double[]>(width * piece_rows);
  for (Row first = 0; first < delivery.rows; first += piece_rows) {
    if (delivery.before_piece) {
      delivery.before_piece(first);
    }
    const Row count = std::min(piece_rows, delivery.rows - first);
    write(coefficients, first, count, {values.get(), static_cast<std::size_t>(width * count)});
    for_each_index(divide_up(count, run_rows), 4.0 * run_rows * width, delivery.threads, [&](std::size_t run) {
      const Row begin = static_cast<Row>(run) * run_rows;
      const Row end = std::min(count, begin + run_rows);
      for (Row j = 0; j < width; ++j) {
        const Target target = delivery.targets[j];
        for (Row i = begin; i < end; ++i) {
          target.put(delivery.places.empty() ? first + i : delivery.places[first + i], values[j * count + i]);
        }
      }
    });
  }
}

}  // namespace cumix
