#include "cumix/options.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "cumix/error.hpp"
#include "host/model/device.hpp"
#include "host/table/suggest.hpp"
#include "host/training/regimen.hpp"

namespace cumix {
namespace {

template <class Number>
void require(bool holds, std::string_view option, Number value, std::string_view range) {
  if (!holds) {
    throw InputError(fmt::format("{} is {}, but must be {}", option, value, range));
  }
}

void require_one_of(std::string_view option, const std::string& value, std::initializer_list<std::string> known) {
  if (std::ranges::count(known, value) == 0) {
    throw InputError(fmt::format("{} has no '{}' (it takes {}){}", option, value,
                                 fmt::join(known.begin(), known.end(), ", "), did_you_mean(value, known)));
  }
}

}  // namespace

void Resources::validate() const { static_cast<void>(Hardware(*this)); }

void Options::validate() const {
  constexpr int most = 100'000;
  Resources::validate();
  check_training_options(*this);
  require(starts >= 0 && starts <= most, "--starts", starts, "from 1 to 100000, or 0 to suit the data");
  require(max_iterations >= 1, "--max-iterations", max_iterations, "at least 1");
  require(tolerance > 0 && tolerance < HUGE_VAL, "--tolerance", tolerance, "a number above 0");
  require(min_weight >= 0 && min_weight < 1, "--min-weight", min_weight, "at least 0 and under 1");
  require(ensemble >= 1, "--ensemble", ensemble, "at least 1");
  require(folds >= 2 && folds <= most, "--folds", folds, "from 2 to 100000");
  require(bootstrap == 0 || (bootstrap >= 2 && bootstrap <= most), "--bootstrap", bootstrap, "from 2 to 100000");
  require(test_k >= 0 && test_k <= most, "--test-k", test_k, "from 1 to 100000");
  require(level > 0 && level < 1, "--level", level, "between 0 and 1, as in 0.95");
  require_one_of("--criterion", criterion, {"bic", "aic", "icl", "cv"});
  require_one_of("--errors", errors, {"observed", "sandwich"});
  if (errors != "observed" && bootstrap > 0) {
    throw InputError("--errors and --bootstrap each give the standard errors; use one");
  }
  if (!freeze.empty() && start_model.empty()) {
    throw InputError("--freeze needs a --start-model that has those components");
  }
  if (!freeze.empty() && errors == "sandwich") {
    throw InputError("--freeze takes no --errors sandwich; use --bootstrap");
  }
  if (std::ranges::count(std::array{start_labels.empty(), start_posteriors.empty(), start_model.empty()}, false) > 1) {
    throw InputError("give only one of --start-labels, --start-posteriors and --start-model");
  }
}

}  // namespace cumix
