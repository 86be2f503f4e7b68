#include "kernels/cpu/lowest.hpp"

#include <mutex>

#include "kernels/parallel.hpp"

namespace cumix::cpu {

std::vector<Row> lowest_draws(RandomKey key, Row count, Row first, Row end, int threads) {
  const Row units = end - first;
  // Fewer than `count` draws fall under this bound with a probability below 1e-30.
  const double bound = (static_cast<double>(count) + 12 * std::sqrt(count) + 100) / static_cast<double>(units);
  LowestRows all(count, bound);
  const int parts = units > 20'000 ? threads : 1;
  std::mutex merging;
  share_out(parts, parts, [&](Row part, int /*member*/) {
    LowestRows own(count, bound);
    for (Row row = first + units * part / parts, last = first + units * (part + 1) / parts; row < last; ++row) {
      own.offer(key.uniform(row), row);
    }
    const std::lock_guard lock(merging);
    all.merge(own);
  });
  return all.sorted();
}

std::vector<Row> extremes_of_outputs(Pass& pass, Coefficients coefficients, Row rows, Row count, bool highest) {
  LowestRows lowest(count);
  std::vector<double> values(std::min<Row>(rows, 1 << 18));
  for (Row first = 0; first < rows; first += std::ssize(values)) {
    values.resize(std::min(std::ssize(values), rows - first));
    pass.write(coefficients, first, std::ssize(values), values);
    for (Row i = 0; i < std::ssize(values); ++i) {
      lowest.offer(highest ? -values[i] : values[i], first + i);
    }
  }
  return lowest.sorted();
}

}  // namespace cumix::cpu
