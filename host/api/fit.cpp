#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "cumix/cumix.hpp"
#include "host/api/loaded.hpp"
#include "host/inference/conclude.hpp"
#include "host/table/suggest.hpp"

namespace cumix {

void Resources::validate() const { static_cast<void>(Hardware(*this)); }

void Options::validate() const {
  Resources::validate();
  const std::vector<std::string> solvers{"auto", "em", "lbfgs"};
  if (std::ranges::count(solvers, solver) == 0) {
    throw InputError(fmt::format("unknown solver '{}' (the solvers are {}){}", solver, fmt::join(solvers, ", "),
                                 did_you_mean(solver, solvers)));
  }
  if (starts < 0 || starts > 100'000) {
    throw InputError(fmt::format("--starts is {}, but must be from 1 to 100000, or 0 to suit the data", starts));
  }
  if (max_iterations < 1) {
    throw InputError(fmt::format("--max-iterations is {}, but must be at least 1", max_iterations));
  }
  if (!(tolerance > 0 && tolerance < HUGE_VAL)) {
    throw InputError(fmt::format("--tolerance is {}, but must be a number above 0", tolerance));
  }
}

Model fit(const Data& data, const Description& description, const Options& options) {
  options.validate();
  const Loaded loaded(data, description, Hardware(options));
  Fitted fitted = conclude(*loaded.objective, search(*loaded.objective, options), options);
  fitted.description = description;
  fitted.summary.dropped_rows = loaded.dropped_rows;
  if (loaded.zero_weight_rows > 0) {
    fitted.summary.warnings.push_back(fmt::format("rows of weight 0 were left out: {}", loaded.zero_weight_rows));
  }
  return Model(std::make_shared<Fitted>(std::move(fitted)));
}

}  // namespace cumix
