#include <algorithm>

#include "kernels/cuda/algorithms.hpp"
#include "kernels/cuda/backend.hpp"
#include "kernels/cuda/pieces.hpp"
#include "kernels/cuda/row_kernels.hpp"
#include "kernels/cuda/store.hpp"
#include "kernels/training/trainer.hpp"
#include "kernels/unit_count.hpp"

namespace cumix::cuda {
namespace {

class CudaEngine final : public Engine {
 public:
  explicit CudaEngine(Store store) : store_(std::move(store)), context_(*store_.context) {}

  [[nodiscard]] std::string device() const override { return "cuda:" + std::to_string(context_.device); }
  [[nodiscard]] Row rows() const override { return store_.rows; }
  [[nodiscard]] int slots() const override { return store_.slots; }
  [[nodiscard]] bool weighted() const override { return store_.weighted; }

  [[nodiscard]] std::span<const Row> group_starts() const override { return store_.group_starts(); }

  [[nodiscard]] std::unique_ptr<Pass> prepare(PassPlan plan) const override {
    const Turn turn(context_);
    return make_pass(store_, std::move(plan));
  }

  [[nodiscard]] std::unique_ptr<Trainer> train(const TrainingRequest& request) const override {
    std::vector<const Store*> watched;
    watched.reserve(request.watched.size());
    for (const Engine* engine : request.watched) {
      if (!is_resident(*engine)) {
        return nullptr;
      }
      watched.push_back(&dynamic_cast<const CudaEngine&>(*engine).settled_store());
    }
    return make_trainer(settled_store(), watched, request);
  }

  [[nodiscard]] std::vector<Row> shuffled_rows(RandomKey key, Row count) const override {
    const Turn turn(context_);
    return lowest_rows(context_, unit_count(*this), count, [&](Row first, Row draws, double* keys) {
      draw_uniform(key, first, draws, keys, context_.stream());
    });
  }

  [[nodiscard]] std::unique_ptr<Engine> gather(std::span<const Row> rows, std::span<const double> multipliers,
                                               std::span<const Row> group_starts) const override {
    const Turn turn(context_);
    const bool adds_weight = !multipliers.empty() && !weighted();
    Store copy(store_.context, store_.precision, std::ssize(rows), slots() + (adds_weight ? 1 : 0),
               weighted() || adds_weight);
    copy.set_groups(group_starts);
    const Row* chosen = context_.send(rows, context_.work);
    for (int slot = 0; slot < slots(); ++slot) {
      gather_slot(copy.precision, store_.at(slot), chosen, copy.rows, copy.at(slot), context_.stream());
    }
    if (!multipliers.empty()) {
      scale_weights(copy.precision, copy.at(copy.slots - 1), context_.send(multipliers, context_.partials), copy.rows,
                    adds_weight, context_.stream());
    }
    context_.wait();
    return std::make_unique<CudaEngine>(std::move(copy));
  }

  /// The editor runs outside any Turn, so it may use this engine.
  [[nodiscard]] std::unique_ptr<Engine> vary(int first_slot, int count, const VariantEditor& edit) const override {
    const int width = slots() + (weighted() ? 0 : 1) - first_slot;
    Store copy = copy_common_slots({count, first_slot, width});
    std::vector<double> plain = read_slots(first_slot, slots());
    plain.resize(width * rows(), 1);
    for (int variant = 0; variant < count; ++variant) {
      std::vector<double> values = plain;
      edit(variant, values);
      write_variant(copy, variant, values);
    }
    return std::make_unique<CudaEngine>(std::move(copy));
  }

  [[nodiscard]] std::vector<double> read_from(int first_slot) const override { return read_slots(first_slot, slots()); }

 private:
  /// For use on another stream.
  [[nodiscard]] const Store& settled_store() const {
    const Turn turn(context_);
    context_.wait();
    return store_;
  }

  [[nodiscard]] Store copy_common_slots(Variants variants) const {
    const Turn turn(context_);
    Store copy(store_.context, store_.precision, rows(), variants.first_slot + variants.width, true, variants);
    copy.set_groups(group_starts());
    context_.copy(store_.at(0), store_.at(variants.first_slot) - store_.at(0), copy.at(0));
    context_.wait();
    return copy;
  }

  void write_variant(const Store& copy, int variant, std::span<const double> values) const {
    const Turn turn(context_);
    const Variants& variants = copy.variants;
    with_real(copy.precision, [&]<class Real>(Real /*type*/) {
      std::vector<Real> padded(copy.stride * variants.width);
      for (int j = 0; j < variants.width; ++j) {
        std::copy_n(values.begin() + j * rows(), rows(), padded.begin() + j * copy.stride);
      }
      context_.upload(padded.data(), padded.size() * sizeof(Real),
                      copy.at(variants.slot(variants.first_slot, variant)));
      context_.wait();
    });
  }

  [[nodiscard]] std::vector<double> read_slots(int first, int end) const {
    const Turn turn(context_);
    std::vector<double> values(rows() * (end - first));
    with_real(store_.precision, [&]<class Real>(Real /*type*/) {
      std::vector<Real> padded(store_.stride * (end - first));
      context_.fetch<Real>(reinterpret_cast<const Real*>(store_.at(first)), padded);
      for (int j = 0; j < end - first; ++j) {
        std::copy_n(padded.begin() + j * store_.stride, rows(), values.begin() + j * rows());
      }
    });
    return values;
  }

  Store store_;
  Context& context_;
};

}  // namespace

bool is_resident(const Engine& engine) { return dynamic_cast<const CudaEngine*>(&engine) != nullptr; }

std::unique_ptr<Engine> engine_of(Store store) { return std::make_unique<CudaEngine>(std::move(store)); }

std::unique_ptr<Engine> make_engine(const RowSource& source, const RowRecipe& recipe, Precision precision,
                                    const Placement& placement) {
  const auto context = source.device() != nullptr ? context_of(*source.device()) : std::make_shared<Context>(placement);
  const Turn turn(*context);
  Store store(context, precision, recipe.rows, recipe.slots(), recipe.weight.has_value());
  fill(store, source, recipe);
  return std::make_unique<CudaEngine>(std::move(store));
}

}  // namespace cumix::cuda
