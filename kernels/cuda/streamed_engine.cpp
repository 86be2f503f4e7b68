#include <algorithm>

#include "kernels/cpu/lowest.hpp"
#include "kernels/cuda/backend.hpp"
#include "kernels/cuda/conveyor.hpp"
#include "kernels/parts.hpp"
#include "kernels/training/trainer.hpp"

namespace cumix::cuda {
namespace {

class StreamedPass final : public Pass {
 public:
  StreamedPass(Conveyor& conveyor, const cpu::Store& rows, PassPlan plan)
      : Pass(std::move(plan)), conveyor_(conveyor), rows_(rows) {}

  void sum(Coefficients coefficients, std::span<double> sums) override { sum_rows(coefficients, 0, rows_.rows, sums); }

  void sum_rows(Coefficients coefficients, Row first, Row end, std::span<double> sums) override {
    std::ranges::fill(sums, 0);
    std::vector<double> part(sums.size());
    conveyor_.run(rows_, first, end, plan(), [&](Pass& pass, Row origin, Row /*count*/) {
      pass.sum(for_chunk(coefficients, origin), part);
      std::ranges::transform(sums, part, sums.begin(), std::plus());
    });
  }

  void write(Coefficients coefficients, Row first, Row count, std::span<double> values) override {
    const auto outputs = static_cast<Row>(plan().output_lines.size());
    conveyor_.run(rows_, first, first + count, plan(), [&](Pass& pass, Row origin, Row held) {
      const Row begin = std::max(first, origin);
      const Row rows = std::min(first + count, origin + held) - begin;
      std::vector<double> part(outputs * rows);
      pass.write(for_chunk(coefficients, origin), begin - origin, rows, part);
      for (Row j = 0; j < outputs; ++j) {
        std::copy_n(&part[j * rows], rows, &values[j * count + begin - first]);
      }
    });
  }

  std::vector<Row> extreme_rows(Coefficients coefficients, Row count, bool highest) override {
    return cpu::extremes_of_outputs(*this, coefficients, rows_.rows, count, highest);
  }

 private:
  Coefficients for_chunk(Coefficients coefficients, Row origin) {
    keys_ = keys_of_part(coefficients.keys, origin << 20);  // Apart from the parts that ranks are.
    coefficients.keys = keys_;
    return coefficients;
  }

  Conveyor& conveyor_;
  const cpu::Store& rows_;
  std::vector<RandomKey> keys_;
};

class StreamedEngine final : public Engine {
 public:
  StreamedEngine(std::shared_ptr<Conveyor> conveyor, std::unique_ptr<Engine> host)
      : conveyor_(std::move(conveyor)), host_(std::move(host)) {}

  [[nodiscard]] std::string device() const override { return "cuda:" + std::to_string(conveyor_->device()); }
  [[nodiscard]] Row rows() const override { return host_->rows(); }
  [[nodiscard]] int slots() const override { return host_->slots(); }
  [[nodiscard]] bool weighted() const override { return host_->weighted(); }
  [[nodiscard]] std::span<const Row> group_starts() const override { return host_->group_starts(); }
  [[nodiscard]] std::vector<double> read_from(int first_slot) const override { return host_->read_from(first_slot); }

  [[nodiscard]] std::unique_ptr<Pass> prepare(PassPlan plan) const override {
    return std::make_unique<StreamedPass>(*conveyor_, cpu::store_of(*host_), std::move(plan));
  }

  [[nodiscard]] std::unique_ptr<Trainer> train(const TrainingRequest& /*request*/) const override { return nullptr; }

  [[nodiscard]] std::vector<Row> shuffled_rows(RandomKey key, Row count) const override {
    return host_->shuffled_rows(key, count);
  }

  [[nodiscard]] std::unique_ptr<Engine> gather(std::span<const Row> rows, std::span<const double> multipliers,
                                               std::span<const Row> group_starts) const override {
    return on_device(host_->gather(rows, multipliers, group_starts));
  }

  [[nodiscard]] std::unique_ptr<Engine> vary(int first_slot, int count, const VariantEditor& edit) const override {
    return on_device(host_->vary(first_slot, count, edit));
  }

 private:
  [[nodiscard]] std::unique_ptr<Engine> on_device(std::unique_ptr<Engine> host) const {
    std::unique_ptr<Engine> resident = conveyor_->settle(cpu::store_of(*host));
    return resident ? std::move(resident) : std::make_unique<StreamedEngine>(conveyor_, std::move(host));
  }

  std::shared_ptr<Conveyor> conveyor_;
  std::unique_ptr<Engine> host_;
};

}  // namespace

std::unique_ptr<Engine> make_streamed_engine(std::unique_ptr<Engine> host, const Placement& placement,
                                             std::size_t chunk_bytes) {
  return std::make_unique<StreamedEngine>(std::make_shared<Conveyor>(placement, chunk_bytes), std::move(host));
}

}  // namespace cumix::cuda
