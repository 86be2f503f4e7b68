#pragma once

#include <cstdint>

#include "cumix/frame.hpp"
#include "host/model/device.hpp"
#include "host/model/fitted.hpp"
#include "host/table/read.hpp"

namespace cumix {

/// How to read a file of covariates: only the variables that a draw may need, each with the type it had in the fit.
ReadOptions simulation_options(const Structure& structure);

/// With `rows` 0, draws once for each row of the table, and leaves the responses of an incomplete row missing.
/// Otherwise cycles through the complete rows, and each cycle's groups are new ones. The table may be null if the model
/// reads no covariates. Responses before number `first` are left out.
Frame simulate(const Fitted& fitted, const Table* covariates, Row rows, std::uint64_t seed, const Hardware& hardware,
               int first = 0);

/// Those of a cluster-weighted model, from their own mixture. Simulating on them gives draws of the joint model.
Frame draw_covariates(Fitted fitted, Row rows, std::uint64_t seed, const Hardware& hardware);

}  // namespace cumix
