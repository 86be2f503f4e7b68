#include "host/training/regimen.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numbers>

#include "cumix/error.hpp"
#include "host/solvers/solver.hpp"
#include "host/table/suggest.hpp"

namespace cumix {
namespace {

/// In the order of RateSchedule.
constexpr std::array<std::string_view, 4> schedule_names{"plateau", "constant", "cosine", "exponential"};

RateSchedule find_schedule(const std::string& name) {
  const auto* const found = name.empty() ? schedule_names.begin() : std::ranges::find(schedule_names, name);
  if (found == schedule_names.end()) {
    const std::vector<std::string> names(schedule_names.begin(), schedule_names.end());
    throw InputError(
        fmt::format("--schedule has no '{}' (it takes {}){}", name, fmt::join(names, ", "), did_you_mean(name, names)));
  }
  return static_cast<RateSchedule>(found - schedule_names.begin());
}

const MiniBatchSolver& solver_of(const Options& options) { return *Solver(options).mini_batch; }

/// From `least` up to, but without, `bound`.
template <class Number>
void require_range(std::string_view option, std::optional<Number> value, double least, double bound,
                   std::string_view words) {
  if (value && !(*value >= least && *value < bound)) {
    throw InputError(fmt::format("{} is {}, but must be {}", option, *value, words));
  }
}

void check_ranges(const Options& options) {
  require_range("--epochs", options.epochs, 1, 1e7 + 1, "from 1 to 10000000");
  require_range("--batch-size", options.batch_size, 1, HUGE_VAL, "at least 1");
  require_range("--learning-rate", options.learning_rate, 1e-100, HUGE_VAL, "a number above 0");
  require_range("--momentum", options.momentum, 0, 1, "at least 0 and under 1");
  require_range("--weight-decay", options.weight_decay, 0, HUGE_VAL, "a number from 0 up");
  require_range("--clip", options.clip, 0, HUGE_VAL, "a number above 0, or 0 for no clipping");
  require_range("--patience", options.patience, 0, HUGE_VAL, "at least 1, or 0 to run all epochs");
  require_range("--validation-split", options.validation_split, 0, 1, "at least 0 and under 1, as in 0.1");
  find_schedule(options.schedule);
}

}  // namespace

void refuse_any(std::initializer_list<std::pair<std::string_view, bool>> options, std::string_view reason) {
  for (const auto& [name, given] : options) {
    if (given) {
      throw InputError(fmt::format("{} {}", name, reason));
    }
  }
}

void check_training_options(const Options& options) {
  const MiniBatchSolver* const solver = Solver(options).mini_batch;
  if (solver == nullptr) {
    refuse_any({{"--epochs", options.epochs.has_value()},
                {"--batch-size", options.batch_size.has_value()},
                {"--learning-rate", options.learning_rate.has_value()},
                {"--schedule", !options.schedule.empty()},
                {"--momentum", options.momentum.has_value()},
                {"--weight-decay", options.weight_decay.has_value()},
                {"--clip", options.clip.has_value()},
                {"--patience", options.patience.has_value()},
                {"--validation-split", options.validation_split.has_value()},
                {"--validation", options.validation.has_value()}},
               fmt::format("is for mini-batch training, and solver {} would ignore it; leave it out, or use a solver "
                           "such as --solver adam",
                           options.solver));
    return;
  }
  check_ranges(options);
  const Options plain;
  refuse_any({{"--max-iterations", options.max_iterations != plain.max_iterations},
              {"--tolerance", options.tolerance != plain.tolerance}},
             fmt::format("does not apply to solver {}, which stops by --epochs and --patience", options.solver));
  refuse_any({{"--momentum", options.momentum && solver->optimiser.rule >= Rule::adagrad}},
             fmt::format("does not apply to solver {}, which has none", options.solver));
  refuse_any(
      {{"--bootstrap", options.bootstrap > 0},
       {"--test-k", options.test_k > 0},
       {"--criterion cv", options.criterion == "cv"}},
      fmt::format("needs many exact refits, which solver {} does not make; use the default solver", options.solver));
  const double decay_in_a_step = weight_decay_for(options) * options.learning_rate.value_or(solver->learning_rate);
  refuse_any({{"--weight-decay", solver->decoupled_decay && decay_in_a_step >= 1}},
             "times --learning-rate is the share of each slope that adamw takes off in a step, and must be under 1");
  refuse_any({{"--validation", options.validation && options.validation_split}},
             "and --validation-split each give the held-out rows; use one");
}

// An epoch has some hundreds of steps if the rows allow it. A step moves every parameter, and should not cost much more
// than its rows do.
Row batch_rows_for(const Options& options, Row rows, int parameters) {
  const auto wanted = std::max<std::uint64_t>(rows / 256, parameters / 16);
  return options.batch_size.value_or(std::clamp<Row>(static_cast<Row>(std::bit_floor(wanted)), 32, 4096));
}

// The bound is about 50 microseconds of a core.
bool batches_too_small_for_gpu(const Options& options, Row rows, int coefficients) {
  return Solver(options).mini_batch != nullptr &&
         std::min(rows, batch_rows_for(options, rows, coefficients)) * coefficients < 500'000;
}

// Progress takes steps, so short epochs get more time.
Regimen::Regimen(const Options& options, Row steps)
    : schedule(find_schedule(options.schedule)),
      rate(options.learning_rate.value_or(solver_of(options).learning_rate)),
      plateau_epochs(static_cast<int>(std::clamp<Row>(divide_up<Row>(300, steps), 3, 30))),
      epochs(options.epochs.value_or(plateau_epochs * (anneals() ? 40 : 300))),
      patience(options.patience.value_or(anneals() ? 0 : 6 * plateau_epochs)),
      seed(options.seed) {}

double Regimen::rate_in(int epoch) const {
  const double done = (epoch - 1.0) / epochs;
  return schedule == RateSchedule::cosine        ? rate * std::pow(std::cos(0.5 * std::numbers::pi * done), 2)
         : schedule == RateSchedule::exponential ? rate * std::pow(1e-3, done)
                                                 : rate;
}

std::string_view Regimen::schedule_name() const { return schedule_names[static_cast<int>(schedule)]; }

Optimiser optimiser_for(const Options& options) {
  Optimiser optimiser = solver_of(options).optimiser;
  optimiser.momentum = options.momentum.value_or(optimiser.momentum);
  optimiser.clip = options.clip.value_or(optimiser.clip);
  return optimiser;
}

double weight_decay_for(const Options& options) {
  return options.weight_decay.value_or(solver_of(options).decoupled_decay.value_or(0));
}

}  // namespace cumix
