#pragma once

#include "cumix/options.hpp"
#include "cumix/summary.hpp"
#include "host/model/likelihood.hpp"

namespace cumix {

/// The parametric bootstrap test of a fit against `larger`, the same model with one more component. None if the data
/// themselves have no valid fit of that.
///
/// The data and every replicate get the same search, which is shorter than a default fit's: a more thorough one for the
/// data alone would make the test reject too often.
std::optional<ComponentTest> test_one_more(Likelihood& data, const Vector& theta, const Problem& larger,
                                           const Options& options);

}  // namespace cumix
