#include "host/solvers/refit.hpp"

#include <algorithm>
#include <cmath>

namespace cumix {

void for_each_batch(const Likelihood& data, int first_slot, int variants, const VariantEditor& edit,
                    const std::function<void(Likelihood& batch, int first, int count)>& visit) {
  // The variants of a batch take about as much memory as the rows, or a little if those are few.
  const Engine& engine = data.engine;
  const Row width = weight_slot(engine) + 1 - first_slot;
  const auto most =
      static_cast<int>(std::clamp<Row>(std::max<Row>(engine.slots() / 2, 1'500'000 / engine.rows()) / width, 1, 256));
  for (int first = 0; first < variants && !data.problem.stopped(); first += most) {
    const int count = std::min(most, variants - first);
    const std::unique_ptr<Engine> varied =
        engine.vary(first_slot, count, [&](int variant, std::span<double> values) { edit(first + variant, values); });
    Likelihood batch(data.problem, *varied, data.threads, data.weighting);
    visit(batch, first, count);
  }
}

// With many units every variant has nearly the data's own information, which then serves them all as a metric, and a
// few gradients finish each. With few, they differ too much for that.
Refitter::Refitter(Likelihood& data, const Vector& theta, AscentSettings settings)
    : theta_(theta), settings_(settings), health_(health_at(data, theta)) {
  const int parameters = data.problem.map.size();
  if (settings.assignment == Assignment::posterior) {
    settings_.method = Method::accelerated_em;
    settings_.tolerance = std::fmax(settings.tolerance, 1e-6);
    if (data.problem.has_newton() && unit_count(data.engine) > 50 * parameters) {
      information_ =
          newton_metric(data, theta, health_, data.evaluate(theta, {Curvature::observed}, settings.smoothing));
    }
  }
  if (information_ && information_->definite()) {
    settings_.method = Method::newton;
    settings_.tolerance = std::fmax(settings.tolerance, unnoticeable_gain);
    settings_.renew_after = 30;
    settings_.confirms = false;
  }
}

std::vector<Ascent> Refitter::run(Likelihood& batch, int count) const {
  std::vector<Ascent> ascents(count, Ascent(theta_));
  std::vector<Ascent*> all;
  for (Ascent& ascent : ascents) {
    ascent.variant = static_cast<int>(all.size());
    ascent.health = health_;
    ascent.information = information_;
    all.push_back(&ascent);
  }
  advance(all, batch, settings_, std::numeric_limits<int>::max());
  // Newton steps do not watch for a collapse, but one cannot happen within a few of them.
  std::erase_if(all, [&](const Ascent* ascent) {
    return settings_.method != Method::newton || !ascent->alive() || ascent->iterations < 10;
  });
  renew_health(all, batch, settings_);
  return ascents;
}

}  // namespace cumix
