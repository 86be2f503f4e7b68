#include "host/model/passes.hpp"

#include "host/model/lowering.hpp"

namespace cumix {
namespace {

PassPlan model_plan(const ModelLayout& model, const Lowering& lowering, const PassPlan& inner) {
  return {.layout = model,
          .request = inner.request,
          .sums = inner.sums.size > 0 ? lowering.index_for(inner) : SumIndex(),
          .output_lines = inner.output_lines};
}

class LoweredPass final : public Pass {
 public:
  LoweredPass(const ModelLayout& model, Lowering lowering, std::unique_ptr<Pass> inner, double epsilon = 0)
      : Pass(model_plan(model, lowering, inner->plan())), lowering_(std::move(lowering)), inner_(std::move(inner)), epsilon_(epsilon) {}

  void sum(Coefficients coefficients, std::span<double> sums) override {
    inner_->sum(lower(coefficients), room_for(sums));
    lift(coefficients, sums);
  }

  void sum_rows(Coefficients coefficients, Row first, Row end, std::span<double> sums) override {
    inner_->sum_rows(lower(coefficients), first, end, room_for(sums));
    lift(coefficients, sums);
  }

  void write(Coefficients coefficients, Row first, Row count, std::span<double> values) override {
    inner_->write(lower(coefficients), first, count, values);
  }

  void deliver(Coefficients coefficients, const Delivery& delivery) override {
    inner_->deliver(lower(coefficients), delivery);
  }

  std::vector<Row> extreme_rows(Coefficients coefficients, Row count, bool highest) override {
    return inner_->extreme_rows(lower(coefficients), count, highest);
  }

 private:
  template <class T>
  static std::span<T> part(std::span<T> all, std::size_t set, std::size_t size) {
    return all.subspan(set * size, size);
  }

  Coefficients lower(Coefficients coefficients) {
    const std::size_t sets = coefficients.values.size() / plan().layout.coefficients;
    lowered_.assign(sets * lowering_.layout.coefficients, 0);
    for (std::size_t set = 0; set < sets; ++set) {
      lowering_.lower(part(coefficients.values, set, plan().layout.coefficients),
                      part(std::span(lowered_), set, lowering_.layout.coefficients));
    }
    coefficients.values = lowered_;
    return coefficients;
  }

  std::span<double> room_for(std::span<const double> sums) {
    found_.resize(sums.size() / plan().sums.size * inner_->plan().sums.size);
    return found_;
  }

  void lift(Coefficients coefficients, std::span<double> sums) const {
    std::ranges::fill(sums, 0);
    for (std::size_t set = 0; set < sums.size() / plan().sums.size; ++set) {
      lowering_.lift(inner_->plan(), plan().sums, part(coefficients.values, set, plan().layout.coefficients),
                     part(std::span(found_), set, inner_->plan().sums.size), epsilon_, part(sums, set, plan().sums.size));
    }
  }

  Lowering lowering_;
  std::unique_ptr<Pass> inner_;
  double epsilon_;
  Vector lowered_;
  Vector found_;
};

/// plan(layout, outputs) makes the engine's plan.
template <class Plan>
std::unique_ptr<Pass> prepare(const Engine& engine, const ModelLayout& layout, std::span<const Output> outputs,
                              double epsilon, Plan plan) {
  if (layout.joints.empty()) {
    return engine.prepare(plan(layout, outputs));
  }
  Lowering lowering(layout, outputs);
  std::unique_ptr<Pass> inner = engine.prepare(plan(lowering.layout, lowering.outputs));
  return std::make_unique<LoweredPass>(layout, std::move(lowering), std::move(inner), epsilon);
}

}  // namespace

std::unique_ptr<Pass> prepare_sums(const Engine& engine, const ModelLayout& layout, SumRequest request, double epsilon) {
  return prepare(engine, layout, {}, epsilon,
                 [&](const Layout& own, std::span<const Output> /*none*/) { return plan_sums(own, request); });
}

std::unique_ptr<Pass> prepare_outputs(const Engine& engine, const ModelLayout& layout, std::span<const Output> outputs) {
  return prepare(engine, layout, outputs, 0, plan_outputs);
}

std::unique_ptr<Pass> prepare_slopes(const Engine& engine, const ModelLayout& layout, std::span<const int> responses,
                                     std::span<const double> scales) {
  return prepare(engine, layout, {}, 0,
                 [&](const Layout& own, std::span<const Output> /*none*/) { return plan_slopes(own, responses, scales); });
}

}  // namespace cumix
