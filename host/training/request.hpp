#pragma once

#include "cumix/options.hpp"
#include "host/model/likelihood.hpp"
#include "kernels/training/request.hpp"

namespace cumix {

/// What a Course needs to train on some of the data's rows, with all the problem's penalties and decays.
TrainingRequest make_request(const Likelihood& data, const Likelihood& training, const Options& options);

}  // namespace cumix
