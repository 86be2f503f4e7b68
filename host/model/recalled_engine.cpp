#include "host/model/recalled_engine.hpp"

#include <array>

#include "kernels/training/trainer.hpp"

namespace cumix {
namespace {

/// With the coefficients, this tells apart the plans of one fit.
std::uint64_t hash_of(std::uint64_t engine, const PassPlan& plan) {
  const SumRequest& request = plan.request;
  const Layout& layout = plan.layout;
  std::vector<Row> facts{static_cast<Row>(request.curvature),
                         static_cast<Row>(request.tallies),
                         static_cast<Row>(request.assignment),
                         request.intercepts_only ? 1 : 0,
                         request.dropout ? 1 : 0,
                         plan.sums.size,
                         plan.lines,
                         std::ssize(plan.steps),
                         layout.components,
                         layout.ensemble,
                         layout.given_slots};
  for (int predictor = 0; predictor < layout.predictors.size(); ++predictor) {
    facts.push_back(layout.predictors[predictor].first_coefficient);
    facts.append_range(layout.columns(predictor));
  }
  for (const Factor& factor : layout.factors) {
    facts.push_back(factor.first_data);
  }
  return hashed(engine, as_text(facts));
}

/// Only whole sums are worth keeping: batches belong to epochs, which are kept themselves, and outputs are long.
class RecalledPass final : public Pass {
 public:
  RecalledPass(std::unique_ptr<Pass> inner, Checkpoint& checkpoint, std::uint64_t engine)
      : Pass(inner->plan()), inner_(std::move(inner)), checkpoint_(checkpoint), name_(hash_of(engine, plan())) {}

  void sum(Coefficients coefficients, std::span<double> sums) override {
    std::uint64_t key = hashed(hashed(name_, as_text(coefficients.values)), as_text(coefficients.variants));
    key = hashed(hashed(key, as_text(std::array{coefficients.smoothing})), as_text(coefficients.keys));
    if (const std::optional<std::string> found = checkpoint_.recall(key)) {
      found->copy(reinterpret_cast<char*>(sums.data()), sums.size_bytes());
      return;
    }
    inner_->sum(coefficients, sums);
    if (checkpoint_.affords(sums.size_bytes())) {
      checkpoint_.keep(key, as_text(sums));
    }
  }

  void sum_rows(Coefficients coefficients, Row first, Row end, std::span<double> sums) override {
    inner_->sum_rows(coefficients, first, end, sums);
  }

  void write(Coefficients coefficients, Row first, Row count, std::span<double> values) override {
    inner_->write(coefficients, first, count, values);
  }

  std::vector<Row> extreme_rows(Coefficients coefficients, Row count, bool highest) override {
    return inner_->extreme_rows(coefficients, count, highest);
  }

 private:
  static_assert(std::has_unique_object_representations_v<RandomKey>);

  std::unique_ptr<Pass> inner_;
  Checkpoint& checkpoint_;
  std::uint64_t name_;
};

/// Its name is a hash of how its rows came from the data.
class RecalledEngine final : public Engine {
 public:
  RecalledEngine(std::unique_ptr<Engine> inner, Checkpoint& checkpoint, std::uint64_t name)
      : inner_(std::move(inner)), checkpoint_(checkpoint), name_(name) {}

  [[nodiscard]] std::string device() const override { return inner_->device(); }
  [[nodiscard]] Row rows() const override { return inner_->rows(); }
  [[nodiscard]] int slots() const override { return inner_->slots(); }
  [[nodiscard]] bool weighted() const override { return inner_->weighted(); }
  [[nodiscard]] std::span<const Row> group_starts() const override { return inner_->group_starts(); }
  [[nodiscard]] std::vector<double> read_from(int first_slot) const override { return inner_->read_from(first_slot); }
  [[nodiscard]] std::vector<Row> shuffled_rows(RandomKey key, Row count) const override {
    return inner_->shuffled_rows(key, count);
  }

  [[nodiscard]] std::unique_ptr<Pass> prepare(PassPlan plan) const override {
    return std::make_unique<RecalledPass>(inner_->prepare(std::move(plan)), checkpoint_, name_);
  }

  [[nodiscard]] std::unique_ptr<Trainer> train(const TrainingRequest& request) const override {
    TrainingRequest own = request;
    for (const Engine*& watched : own.watched) {
      const auto* const recalled = dynamic_cast<const RecalledEngine*>(watched);
      watched = recalled != nullptr ? recalled->inner_.get() : watched;
    }
    return inner_->train(own);
  }

  [[nodiscard]] std::unique_ptr<Engine> gather(std::span<const Row> rows, std::span<const double> multipliers,
                                               std::span<const Row> group_starts) const override {
    return std::make_unique<RecalledEngine>(
        inner_->gather(rows, multipliers, group_starts), checkpoint_,
        hashed(hashed(hashed(name_, as_text(rows)), as_text(multipliers)), as_text(group_starts)));
  }

  [[nodiscard]] std::unique_ptr<Engine> vary(int first_slot, int count, const VariantEditor& edit) const override {
    std::vector<std::uint64_t> names(count);
    std::unique_ptr<Engine> varied = inner_->vary(first_slot, count, [&](int variant, std::span<double> values) {
      edit(variant, values);
      names[variant] = hashed(first_slot, as_text(values));
    });
    return std::make_unique<RecalledEngine>(std::move(varied), checkpoint_, hashed(name_, as_text(names)));
  }

 private:
  std::unique_ptr<Engine> inner_;
  Checkpoint& checkpoint_;
  std::uint64_t name_;
};

}  // namespace

std::unique_ptr<Engine> with_checkpoint(std::unique_ptr<Engine> engine, Checkpoint& checkpoint) {
  return std::make_unique<RecalledEngine>(std::move(engine), checkpoint, 0);
}

}  // namespace cumix
