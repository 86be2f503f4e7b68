#include "host/training/held_out.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "cumix/error.hpp"
#include "host/model/units.hpp"

namespace cumix {
namespace {

double total_weight(const Engine& engine) {
  if (!engine.weighted()) {
    return static_cast<double>(engine.rows());
  }
  const Vector weights = engine.read_from(engine.slots() - 1);
  return std::accumulate(weights.begin(), weights.end(), 0.0);
}

/// The units that are not among the sorted ones.
std::vector<Row> other_units(Row units, std::span<const Row> taken) {
  std::vector<Row> others;
  for (Row unit = 0; unit < units; ++unit) {
    if (!taken.empty() && taken.front() == unit) {
      taken = taken.subspan(1);
    } else {
      others.push_back(unit);
    }
  }
  return others;
}

}  // namespace

Split::Split(Likelihood& data, const Engine* validation, const Options& options)
    : training_(&data), held_out_(validation) {
  const double share = options.validation_split.value_or(0);
  if (share == 0) {
    held_out_weight_ = validation == nullptr ? 0 : total_weight(*validation);
    return;
  }
  const Engine& engine = data.engine;
  const Row units = unit_count(engine);
  const Row count = std::llround(share * static_cast<double>(units));
  if (count == 0 || count == units) {
    throw InputError(fmt::format("--validation-split {} of {} {} leaves none to {}", share, units, unit_noun(engine),
                                 count == 0 ? "hold out" : "train on"));
  }
  std::vector<Row> taken = engine.shuffled_rows({options.seed, Purpose::held_out}, count);
  std::ranges::sort(taken);
  taken_ = gather_units(engine, taken, {});
  kept_ = gather_units(engine, other_units(units, taken), {});
  held_out_ = taken_.get();
  held_out_weight_ = total_weight(*taken_);
  Weighting weighting = data.weighting;
  weighting.total -= held_out_weight_;
  of_kept_ = std::make_unique<Likelihood>(data.problem, *kept_, data.threads, weighting);
  training_ = of_kept_.get();
}

}  // namespace cumix
