#include "kernels/cluster/spread_pass.hpp"

#include "kernels/cpu/lowest.hpp"
#include "kernels/parts.hpp"

namespace cumix {
namespace {

class SpreadPass final : public Pass {
 public:
  SpreadPass(Ranks& ranks, const Engine* local, const Share& share, PassPlan plan)
      : Pass(std::move(plan)),
        ranks_(ranks),
        local_(local),
        share_(share),
        own_(local != nullptr ? local->prepare(this->plan()) : nullptr) {}

  void sum(Coefficients coefficients, std::span<double> sums) override { sum_own(coefficients, 0, share_.count, sums); }

  void sum_rows(Coefficients coefficients, Row first, Row end, std::span<double> sums) override {
    sum_own(coefficients, share_.below(first), share_.below(end), sums);
  }

  void write(Coefficients coefficients, Row first, Row count, std::span<double> values) override {
    const auto outputs = static_cast<Row>(plan().output_lines.size());
    const Row begin = share_.below(first);
    const Row rows = share_.below(first + count) - begin;
    std::vector<double> own(outputs * rows);
    if (rows > 0) {
      own_->write(with_own_keys(coefficients), begin, rows, own);
    }
    values = values.first(outputs * count);
    std::ranges::fill(values, 0);
    for (Row j = 0; j < outputs; ++j) {
      for (Row i = 0; i < rows; ++i) {
        values[j * count + share_.row(begin + i) - first] = own[j * rows + i];
      }
    }
    ranks_.sum(values);
  }

  std::vector<Row> extreme_rows(Coefficients coefficients, Row count, bool highest) override {
    std::vector<Row> rows;
    std::vector<double> values(std::min(count, share_.count));
    if (!values.empty()) {
      rows = own_->extreme_rows(coefficients, std::ssize(values), highest);
      local_->gather(rows, {}, {})->prepare(plan())->write(coefficients, 0, std::ssize(rows), values);
    }
    std::ranges::transform(rows, rows.begin(), [&](Row row) { return share_.row(row); });
    rows = ranks_.concatenate(std::move(rows));
    values = ranks_.concatenate(std::move(values));
    cpu::LowestRows lowest(count);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      lowest.offer(highest ? -values[i] : values[i], rows[i]);
    }
    return lowest.sorted();
  }

 private:
  Coefficients with_own_keys(Coefficients coefficients) {
    keys_ = keys_of_part(coefficients.keys, ranks_.rank());
    coefficients.keys = keys_;
    return coefficients;
  }

  void sum_own(Coefficients coefficients, Row first, Row end, std::span<double> sums) {
    if (first == end) {
      std::ranges::fill(sums, 0);
    } else if (end - first == share_.count) {
      own_->sum(with_own_keys(coefficients), sums);
    } else {
      own_->sum_rows(with_own_keys(coefficients), first, end, sums);
    }
    ranks_.sum(sums, hashed(0, as_text(coefficients.values)));
  }

  Ranks& ranks_;
  const Engine* local_;
  const Share& share_;
  std::unique_ptr<Pass> own_;
  std::vector<RandomKey> keys_;
};

}  // namespace

std::unique_ptr<Pass> make_spread_pass(Ranks& ranks, const Engine* local, const Share& share, PassPlan plan) {
  return std::make_unique<SpreadPass>(ranks, local, share, std::move(plan));
}

}  // namespace cumix
