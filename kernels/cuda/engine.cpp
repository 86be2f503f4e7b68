#include <algorithm>

#include "kernels/cuda/algorithms.hpp"
#include "kernels/cuda/backend.hpp"
#include "kernels/cuda/row_kernels.hpp"
#include "kernels/cuda/store.hpp"

namespace cumix::cuda {
namespace {

class CudaEngine final : public Engine {
 public:
  explicit CudaEngine(Store store) : store_(std::move(store)), context_(*store_.context) {}

  [[nodiscard]] std::string device() const override { return "cuda:" + std::to_string(context_.device); }
  [[nodiscard]] Row rows() const override { return store_.rows; }
  [[nodiscard]] int slots() const override { return store_.slots; }
  [[nodiscard]] bool weighted() const override { return store_.weighted; }

  [[nodiscard]] std::unique_ptr<Pass> prepare(PassPlan plan) const override {
    const Turn turn(context_);
    if (std::unique_ptr<Pass> fused = make_fused_pass(store_, plan)) {
      return fused;
    }
    return make_general_pass(store_, std::move(plan));
  }

  [[nodiscard]] std::vector<Row> shuffled_rows(RandomKey key, Row count) const override {
    const Turn turn(context_);
    return lowest_rows(context_, rows(), count, [&](Row first, Row draws, double* keys) {
      draw_uniform(key, first, draws, keys, context_.stream());
    });
  }

  [[nodiscard]] std::unique_ptr<Engine> gather(std::span<const Row> rows,
                                               std::span<const double> multipliers) const override {
    const Turn turn(context_);
    const bool adds_weight = !multipliers.empty() && !weighted();
    Store copy(store_.context, store_.precision, std::ssize(rows), slots() + (adds_weight ? 1 : 0),
               weighted() || adds_weight);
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

  [[nodiscard]] std::vector<double> read() const override {
    const Turn turn(context_);
    std::vector<double> values(rows() * slots());
    with_real(store_.precision, [&]<class Real>(Real /*type*/) {
      std::vector<Real> padded(store_.stride * slots());
      context_.fetch<Real>(reinterpret_cast<const Real*>(store_.at(0)), padded);
      for (int slot = 0; slot < slots(); ++slot) {
        std::copy_n(padded.begin() + slot * store_.stride, rows(), values.begin() + slot * rows());
      }
    });
    return values;
  }

 private:
  Store store_;
  Context& context_;
};

}  // namespace

std::unique_ptr<Engine> make_engine(const RowSource& source, const RowRecipe& recipe, Precision precision, int device) {
  const auto context = std::make_shared<Context>(device);
  const Turn turn(*context);
  Store store(context, precision, recipe.rows, recipe.slots(), recipe.weight.has_value());
  fill(store, source, recipe);
  return std::make_unique<CudaEngine>(std::move(store));
}

}  // namespace cumix::cuda
