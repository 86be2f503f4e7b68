#include "host/model/passes.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include "host/model/lowering.hpp"

namespace cumix {
namespace {

PassPlan model_plan(const ModelLayout& model, const Lowering& lowering, const PassPlan& inner) {
  return {.layout = model,
          .request = inner.request,
          .sums = inner.sums.size > 0 ? lowering.index_for(inner) : SumIndex(),
          .output_lines = inner.output_lines};
}

/// For a bare plan: turns the logits into the logarithms of the weights, and takes those from the forms.
void fold_gate(const Layout& layout, std::span<double> coefficients) {
  double* const logits = &coefficients[layout.predictors[layout.first_logit()].first_coefficient];
  SoftmaxStage{0, layout.components}(logits, 1.0);
  for (int k = 0; k < layout.components; ++k) {
    coefficients[layout.forms[0].members[k].first_constant] -= logits[k];
  }
}

/// Fills in the sums that a bare plan leaves out.
void complete_bare_sums(const PassPlan& plan, std::span<const double> coefficients, std::span<double> sums) {
  const Layout& layout = plan.layout;
  const auto at = [&](int predictor) { return layout.predictors[predictor].first_coefficient; };
  const auto by_forms = sums.subspan(SumIndex::gradient + at(layout.forms[0].members[0].line), layout.components);
  const double total = -std::accumulate(by_forms.begin(), by_forms.end(), 0.0);
  for (int k = 0; k < layout.components; ++k) {
    const double mass = -by_forms[k];
    const double share = std::exp(coefficients[at(layout.first_logit() + k)]);
    sums[plan.sums.tally(k, Tally::mass)] = mass;
    sums[plan.sums.tally(k, Tally::rows)] = plan.sums.rows < 0 ? mass : sums[plan.sums.rows + k];
    sums[SumIndex::gradient + at(layout.first_logit() + k)] = mass - total * share;
    sums[plan.sums.curvature[k].offset] = logit_weight(mass, total, share, 1 - share);
  }
}

class LoweredPass final : public Pass {
 public:
  LoweredPass(const ModelLayout& model, Lowering lowering, std::unique_ptr<Pass> inner, double epsilon = 0)
      : Pass(model_plan(model, lowering, inner->plan())),
        lowering_(std::move(lowering)),
        inner_(std::move(inner)),
        epsilon_(epsilon),
        bare_(plan().sums.size > 0 && is_bare(lowering_.layout, plan().request)) {}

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
      if (bare_) {
        fold_gate(lowering_.layout, part(std::span(lowered_), set, lowering_.layout.coefficients));
      }
    }
    coefficients.values = lowered_;
    return coefficients;
  }

  std::span<double> room_for(std::span<const double> sums) {
    found_.resize(sums.size() / plan().sums.size * inner_->plan().sums.size);
    return found_;
  }

  void lift(Coefficients coefficients, std::span<double> sums) {
    std::ranges::fill(sums, 0);
    for (std::size_t set = 0; set < sums.size() / plan().sums.size; ++set) {
      if (bare_) {
        complete_bare_sums(inner_->plan(), part(std::span(lowered_), set, lowering_.layout.coefficients),
                           part(std::span(found_), set, inner_->plan().sums.size));
      }
      lowering_.lift(inner_->plan(), plan().sums, part(coefficients.values, set, plan().layout.coefficients),
                     part(std::span(found_), set, inner_->plan().sums.size), epsilon_,
                     part(sums, set, plan().sums.size));
    }
  }

  Lowering lowering_;
  std::unique_ptr<Pass> inner_;
  double epsilon_;
  bool bare_;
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

std::unique_ptr<Pass> prepare_sums(const Engine& engine, const ModelLayout& layout, SumRequest request,
                                   double epsilon) {
  return prepare(engine, layout, {}, epsilon, [&](const Layout& own, std::span<const Output> /*none*/) {
    return is_bare(own, request) ? plan_bare_sums(own, request, engine.weighted()) : plan_sums(own, request);
  });
}

std::unique_ptr<Pass> prepare_outputs(const Engine& engine, const ModelLayout& layout,
                                      std::span<const Output> outputs) {
  return prepare(engine, layout, outputs, 0, plan_outputs);
}

std::unique_ptr<Pass> prepare_slopes(const Engine& engine, const ModelLayout& layout, std::span<const int> responses,
                                     std::span<const double> scales) {
  return prepare(engine, layout, {}, 0, [&](const Layout& own, std::span<const Output> /*none*/) {
    return plan_slopes(own, responses, scales);
  });
}

}  // namespace cumix
