#include "host/solvers/solver.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "cumix/error.hpp"
#include "host/table/suggest.hpp"

namespace cumix {
namespace {

struct Entry {
  std::string_view name;
  Method racing;
  Method finishing;
  Assignment assignment;
  int racing_iterations;
};

constexpr Entry solvers[] = {
    {"auto", Method::accelerated_em, Method::newton, Assignment::posterior, 200},
    {"em", Method::accelerated_em, Method::accelerated_em, Assignment::posterior, 200},
    {"plain_em", Method::em, Method::em, Assignment::posterior, 1000},
    {"smem", Method::accelerated_em, Method::newton, Assignment::posterior, 200},
    {"cem", Method::em, Method::em, Assignment::best, 200},
    {"sem", Method::em, Method::em, Assignment::drawn, 64},
    {"lbfgs", Method::lbfgs, Method::lbfgs, Assignment::posterior, 1000},
    {"cg", Method::conjugate, Method::conjugate, Assignment::posterior, 1000},
    {"descent", Method::descent, Method::descent, Assignment::posterior, 1000},
    {"trust_region", Method::trust_region, Method::trust_region, Assignment::posterior, 200},
};

// Only plain SGD has no bound on its step, so only it is clipped.
constexpr MiniBatchSolver mini_batch_solvers[] = {
    {"sgd", {.rule = Rule::sgd, .momentum = 0.9, .clip = 5}, 0.01},
    {"adam", {.rule = Rule::adam, .momentum = 0.9, .memory = 0.999, .epsilon = 1e-8}, 0.01},
    {"adamw", {.rule = Rule::adam, .momentum = 0.9, .memory = 0.999, .epsilon = 1e-8}, 0.01, 1e-3},
    {"rmsprop", {.rule = Rule::rmsprop, .memory = 0.9, .epsilon = 1e-7}, 0.01},
    {"adagrad", {.rule = Rule::adagrad, .epsilon = 1e-8}, 0.1},
    {"adadelta", {.rule = Rule::adadelta, .memory = 0.95, .epsilon = 1e-6}, 1},
};

/// SEM does not converge. Its chain has this many steps, unless the limit on iterations is lower.
constexpr int sem_iterations = 200;

}  // namespace

Solver::Solver(const Options& options) {
  if (const auto* found = std::ranges::find(mini_batch_solvers, options.solver, &MiniBatchSolver::name);
      found != std::end(mini_batch_solvers)) {
    mini_batch = found;
    return;
  }
  const auto* const entry = std::ranges::find(solvers, options.solver, &Entry::name);
  if (entry == std::end(solvers)) {
    std::vector<std::string> names;
    const auto name_of = [](const auto& known) { return std::string(known.name); };
    std::ranges::transform(solvers, std::back_inserter(names), name_of);
    std::ranges::transform(mini_batch_solvers, std::back_inserter(names), name_of);
    throw InputError(fmt::format("unknown solver '{}' (the solvers are {}){}", options.solver, fmt::join(names, ", "),
                                 did_you_mean(options.solver, names)));
  }
  finishing = {.method = entry->finishing,
               .tolerance = options.tolerance,
               .max_iterations = options.max_iterations,
               .smoothing = search_smoothing,
               .assignment = entry->assignment,
               .seed = options.seed};
  if (entry->assignment == Assignment::drawn) {
    finishing.max_iterations = std::min(options.max_iterations, sem_iterations);
  }
  racing = finishing;
  racing.method = entry->racing;
  racing.tolerance = std::fmax(1e-4, options.tolerance);
  racing.max_iterations = std::min(options.max_iterations, entry->racing_iterations);
  moves = entry->finishing != Method::newton ? Moves::none : entry->name == "smem" ? Moves::ranked : Moves::random;
}

std::string Solver::stop_reason(const Ascent& ascent, const Problem& problem) const {
  if (ascent.status == Status::iteration_limit) {
    return fmt::format("it reached the limit of {} iterations", finishing.max_iterations);
  }
  const bool linked =
      std::ranges::any_of(problem.structure.roles, [](const Role& role) { return role.link.has_value(); });
  if (ascent.status == Status::stalled && linked) {
    return "it stopped at the edge of what --link allows, and the maximum may lie further along that edge; the "
           "family's own link has no edge";
  }
  if (ascent.status == Status::stalled) {
    return fmt::format("no step raised the log-likelihood further, though its gradient was not yet zero{}",
                       problem.precision == Precision::float32 ? "; --precision double may go further" : "");
  }
  return finishing.assignment == Assignment::drawn  ? "the chain ended, and this is its best iterate"
         : finishing.assignment == Assignment::best ? "the classification and its estimates stopped changing"
         : problem.kinked()                         ? "the log-likelihood stopped changing at an exact vertex"
         : !problem.has_newton()                    ? "the gain expected of another step fell below the tolerance"
                                                    : "the Newton decrement fell below the tolerance";
}

}  // namespace cumix
