#include "host/training/descent.hpp"

#include <cmath>
#include <utility>
#include "host/training/manifold_trainer.hpp"

namespace cumix {
namespace {

/// A gain in the training rows' total log-likelihood that is not worth waiting for.
constexpr double negligible_gain = 0.01;
/// A rise in the mean loss that only a rate far too high can cause.
constexpr double divergence = 1;
constexpr double deepest_cut = 1e-30;

SparseMap sparse_map_of(const ParameterMap& map) {
  SparseMap result{map.size()};
  for (const Affine& row : map.engine()) {
    std::vector<SparseTerm> terms;
    terms.reserve(row.terms.size());
    for (const Affine::Term& term : row.terms) {
      terms.push_back({term.parameter, term.weight});
    }
    result.add_row(terms, row.constant);
  }
  return result;
}

/// Counts the epochs since a loss last fell by a margin.
class Stagnation {
 public:
  explicit Stagnation(double margin) : margin_(margin) {}

  int observe(double loss) {
    if (loss < record_ - margin_) {
      record_ = loss;
      return epochs_ = 0;
    }
    return ++epochs_;
  }

 private:
  double margin_;
  double record_ = HUGE_VAL;
  int epochs_ = 0;
};

/// The loss that decides which epoch is best; NaN unless all are finite.
double watched_loss(const Epoch& epoch) {
  return std::isnan(epoch.loss) ? NAN : epoch.held_out_loss.value_or(epoch.loss);
}

/// Adds an epoch to the history.
void note(Descent& descent, const Epoch& epoch, Vector theta) {
  if (watched_loss(epoch) < (descent.theta.empty() ? HUGE_VAL : watched_loss(descent.best()))) {
    descent.theta = std::move(theta);
    descent.best_epoch = static_cast<int>(descent.history.size());
  }
  descent.history.push_back(epoch);
}

std::unique_ptr<Trainer> make_trainer(const Likelihood& rows, TrainingRequest request, const Engine& measured,
                                      const Engine* held_out) {
  request.layout = rows.problem.layout;
  request.map = sparse_map_of(rows.problem.map);
  request.total_weight = rows.weighting.total;
  request.watched = {&measured};
  if (held_out != nullptr) {
    request.watched.push_back(held_out);
  }
  std::unique_ptr<Trainer> own = rows.problem.plain() ? rows.engine.train(request) : nullptr;
  return own ? std::move(own) : make_manifold_trainer(rows, request);
}

}  // namespace

Course::Course(const Likelihood& rows, TrainingRequest request, const Engine* held_out, double held_out_weight,
               const Likelihood* measured)
    : rows_(rows),
      measured_(measured != nullptr ? *measured : rows),
      held_out_weight_(held_out_weight),
      coach_(make_trainer(rows, std::move(request), measured_.engine, held_out), rows.problem.watch) {}

Epoch Course::losses(const Standing& standing, double rate) const {
  const auto mean_loss = [&](double log_likelihood, double weight, double penalty) {
    const double loss = penalty - rows_.user_scale(log_likelihood, weight) / weight;
    return std::isfinite(loss) ? loss : NAN;
  };
  const WatchedSums& own = standing.watched.front();
  Epoch epoch{.loss = mean_loss(own.log_likelihood - rows_.problem.layout.entropy * own.entropy,
                                measured_.weighting.total, standing.penalty),
              .learning_rate = rate};
  if (standing.watched.size() > 1) {
    epoch.held_out_loss = mean_loss(standing.watched.back().log_likelihood, held_out_weight_, 0);
  }
  return epoch;
}

Descent Course::descend(const Vector& start, const Regimen& regimen, const std::function<void(int)>& before) {
  const double margin = negligible_gain * rows_.weighting.unit() / rows_.weighting.total;
  // The start sets no record for these. A good one would end the training before the rate had come down to match it.
  Stagnation training(margin);
  Stagnation watched(margin);
  Descent descent;
  note(descent, losses(coach_.start(start), regimen.rate), start);
  double least_loss = descent.history.back().loss;

  const bool adapts = regimen.schedule == RateSchedule::plateau;
  double cut = 1;
  Row undone_before = 0;
  for (int number = 1; number <= regimen.epochs && !descent.out_of_patience && !rows_.problem.stopped(); ++number) {
    if (before) {
      before(number);
    }
    const double rate = cut * regimen.rate_in(number);
    Standing standing = coach_.epoch({regimen.seed, Purpose::batches, static_cast<std::uint32_t>(number)}, rate);
    const Epoch epoch = losses(standing, rate);
    note(descent, epoch, std::move(standing.theta));
    descent.undone = undone_before + standing.undone;
    const int stale = watched.observe(watched_loss(epoch));
    descent.out_of_patience = stale >= regimen.patience && regimen.patience > 0;

    const int idle = regimen.overfits ? stale : training.observe(epoch.loss);
    const bool lost = std::isnan(epoch.loss) || (adapts && epoch.loss > least_loss + divergence);
    least_loss = std::fmin(least_loss, epoch.loss);
    if (lost) {
      undone_before = descent.undone;
      coach_.start(descent.theta.empty() ? start : descent.theta);
    }
    if (lost || (adapts && idle > 0 && idle % regimen.plateau_epochs == 0)) {
      cut = std::fmax(cut * (lost ? 0.25 : 0.5), deepest_cut);
    }
  }
  return descent;
}

}  // namespace cumix
