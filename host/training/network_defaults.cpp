#include "host/training/network_defaults.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>
#include "cumix/error.hpp"
#include "host/formula/networks.hpp"
#include "host/solvers/solver.hpp"
#include "host/training/regimen.hpp"

namespace cumix {
namespace {

void check_ensemble(const Description& description, const Options& options) {
  refuse_any({{"a range of -k", description.k_max > description.k},
              {"--min-weight", options.min_weight > 0},
              {"--entropy", description.entropy > 0},
              {"--known", !description.known.empty()},
              {"a gate function", !description.gate_function.empty()}},
             "cannot go with --ensemble, whose members have equal runs of the components and a softmax each");
  if (const auto each = description.k + std::ssize(description.inflate); each * options.ensemble > max_components) {
    throw InputError(fmt::format("--ensemble {} of {} components makes {}, but the limit is {}", options.ensemble, each,
                                 each * options.ensemble, max_components));
  }
}

/// These rules move every weight by about the rate, and a unit by that times its inputs.
int widest_layer(const Description& description) {
  const std::vector<NetworkShape> shapes = parse_networks(description.networks);
  return std::ranges::max(shapes | std::views::transform(&NetworkShape::widths) | std::views::join);
}

}  // namespace

Options suit_networks(const Description& description, Options options) {
  if (description.networks.empty()) {
    refuse_any({{"--ensemble", options.ensemble > 1}}, "is for models with a --network; other fits would all be alike");
    return options;
  }
  options.solver = options.solver == "auto" ? "adam" : options.solver;
  const MiniBatchSolver* const solver = Solver(options).mini_batch;
  if (solver == nullptr) {
    throw InputError(fmt::format("solver {} cannot train a network; leave out --solver, or use one for mini-batches",
                                 options.solver));
  }
  refuse_any({{"--standard-errors", options.standard_errors},
              {"--errors", options.errors != "observed"},
              {"--bootstrap", options.bootstrap > 0},
              {"--test-k", options.test_k > 0}},
             "needs coefficients that the data determine, which a model with a network lacks; --ensemble shows how "
             "much its predictions vary");
  refuse_any({{"--criterion", options.criterion != "bic"}, {"-k auto", description.k == automatic_k}},
             "does not apply to a model with a network; a range such as -k 2:5 is decided by the held-out rows");
  refuse_any({{"--prior", !description.prior.empty()}, {"--freeze", !options.freeze.empty()}},
             "cannot serve a model with a network");
  refuse_any({{"a range of -k", description.k_max > description.k && options.validation_split == 0}},
             "is decided by held-out rows in a model with a network, so --validation-split cannot be 0");
  if (options.ensemble > 1) {
    check_ensemble(description, options);
  }
  options.precision = options.precision == "auto" ? "single" : options.precision;
  options.clip = options.clip.value_or(20);
  if (solver->optimiser.rule == Rule::adam || solver->optimiser.rule == Rule::rmsprop) {
    options.learning_rate = options.learning_rate.value_or(std::fmin(0.01, 0.3 / widest_layer(description)));
  }
  return options;
}

void complete_networks(Design& design, double rows) {
  for (const Terms& terms : design.terms) {
    for (const NeuralTerm& term : terms.networks) {
      const double scarcity = static_cast<double>(term.inputs.size()) / rows;
      NetworkShape& shape = design.networks[term.network];
      shape.dropout = shape.dropout.value_or(scarcity > 0.002 ? 0.05 : 0);
      shape.decay = shape.decay.value_or(std::fmin(0.7 * scarcity, 0.05));
    }
  }
}

}  // namespace cumix
