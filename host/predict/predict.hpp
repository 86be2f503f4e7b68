#pragma once

#include "cumix/predictions.hpp"
#include "host/model/device.hpp"
#include "host/model/fitted.hpp"
#include "host/predict/columns.hpp"
#include "host/table/csv.hpp"

namespace cumix {

/// How to read a file of new data: only the variables that the columns may need, each with the type it had in the fit.
CsvOptions new_data_options(const Structure& structure, std::span<const PredictedColumn> columns);

/// The seed is for the residuals of counts.
Predictions predict(const Fitted& fitted, std::span<const PredictedColumn> columns, const Table& table,
                    const Hardware& hardware, std::uint64_t seed);

}  // namespace cumix
