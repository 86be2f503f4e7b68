#include "host/training/manifold_trainer.hpp"

#include <algorithm>
#include <deque>

#include "host/model/units.hpp"
#include "kernels/cpu/batch.hpp"
#include "kernels/cpu/dispatch.hpp"
#include "kernels/cpu/step_memory.hpp"

namespace cumix {
namespace {

class ManifoldTrainer final : public Trainer {
 public:
  ManifoldTrainer(const Likelihood& rows, const TrainingRequest& request)
      : Trainer(request, rows.engine.rows(), unit_count(rows.engine)),
        rows_(rows),
        manifold_(rows.problem.manifold),
        memory_(coordinates_, blank_arrays()),
        arrays_(memory_.arrays) {
    for (const Engine* engine : request.watched) {
      watched_.emplace_back(rows.problem, *engine, rows.threads, rows.weighting);
    }
  }

 private:
  [[nodiscard]] std::span<double> values() const {
    return {arrays_.at(ledger_.current, Field::value), static_cast<std::size_t>(coordinates_.size())};
  }

  void reset(std::span<const double> start) override {
    ledger_ = {};
    memory_.reset(start);
  }

  void visit_state(const StateVisitor& visit) override {
    visit(std::as_writable_bytes(std::span(&ledger_, 1)));
    visit(memory_.state());
  }

  void take_step(const Vector& theta, const Evaluation& evaluation) {
    const Vector units = manifold_.units(theta);
    Vector gradient = evaluation.gradient();
    std::ranges::transform(gradient, units, gradient.begin(), std::multiplies());
    std::ranges::copy(coordinates_.from_theta(gradient), arrays_.gradient);
    functions_.step(arrays_, optimiser_, loss_factor_, evaluation.value(), 0, ledger_);
    if (ledger_.moves) {
      Vector step = coordinates_.to_theta(values());
      const std::vector<bool>& movable = rows_.problem.movable();
      for (std::size_t i = 0; i < step.size(); ++i) {
        step[i] = movable.empty() || movable[i] ? (step[i] - theta[i]) * units[i] : 0;
      }
      std::ranges::copy(coordinates_.from_theta(manifold_.move(theta, step)), values().begin());
    }
  }

  void run_batches(const Shuffle& shuffle, double rate) override {
    std::vector<Row> order(batches_.units + cpu::gather_margin);
    functions_.shuffle(shuffle, 0, batches_.units, order.data());
    const std::unique_ptr<Engine> shuffled = gather_units(rows_.engine, std::span(order).first(batches_.units), {});
    Likelihood epoch(rows_.problem, *shuffled, rows_.threads, rows_.weighting);
    ledger_.pace.rate = rate;
    for (Row batch = 0; batch < batches_.count && !rows_.problem.stopped(); ++batch) {
      const Vector theta = coordinates_.to_theta(values());
      take_step(theta, epoch.evaluate_rows(theta, unit_start(*shuffled, batches_.first(batch)),
                                           unit_start(*shuffled, batches_.first(batch + 1)),
                                           1 / static_cast<double>(batches_.count), shuffle.dropout_key(batch)));
    }
  }

  Standing read_back() override {
    Standing result{.theta = {values().begin(), values().end()}, .undone = ledger_.undone};
    const Vector theta = coordinates_.to_theta(result.theta);
    for (Likelihood& watched : watched_) {
      const Evaluation evaluation = watched.evaluate(theta, {});
      result.watched.push_back({evaluation.log_likelihood(), evaluation.entropy()});
      result.penalty = -evaluation.log_prior() / rows_.weighting.total;
    }
    return result;
  }

  const Likelihood& rows_;
  const Manifold& manifold_;
  cpu::BatchFunctions functions_ = cpu::batch_functions(cpu::best_instruction_set(), Precision::float64);
  cpu::StepMemory memory_;
  const StepArrays& arrays_;
  Ledger ledger_;
  std::deque<Likelihood> watched_;
};

}  // namespace

std::unique_ptr<Trainer> make_manifold_trainer(const Likelihood& rows, const TrainingRequest& request) {
  return std::make_unique<ManifoldTrainer>(rows, request);
}

}  // namespace cumix
