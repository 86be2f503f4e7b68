#include <spanstream>

#include "host/model/model_file.hpp"
#include "host/predict/predict.hpp"
#include "host/report/tables.hpp"
#include "host/report/text.hpp"
#include "tests/fuzz/sample.hpp"
#include "tests/fuzz/targets.hpp"

namespace cumix::fuzz {
namespace {

Fitted read(std::string_view text) {
  std::ispanstream stream(text);
  return read_model(stream, "the input", {});
}

/// Whether the action runs to its end.
template <class Action>
bool attempt(Action action) try {
  action();
  return true;
} catch (const InputError&) {
  return false;
}

void predict(const Fitted& fitted, const std::vector<std::string>& what) {
  static const Table table = sample_table();
  Resources resources;
  resources.device = "cpu";
  resources.threads = 1;
  const std::vector<PredictedColumn> columns = predicted_columns(fitted.structure, what);
  static_cast<void>(new_data_options(fitted.structure, columns));
  Forecaster forecaster(fitted, columns, Hardware(resources), 1);
  forecaster.predict(table);
  static_cast<void>(forecaster.warnings());
}

}  // namespace

bool model(std::string_view input) {
  Fitted fitted;
  if (!attempt([&] { fitted = read(input); })) {
    return false;
  }
  summary_text(fitted);
  effects_table(fitted, 2);
  attempt([&] { covariance_table(fitted); });
  attempt([&] { predict(fitted, {"mean", "gate", "parameters"}); });
  attempt([&] { predict(fitted, {"log_density", "posterior"}); });
  read(model_text(fitted));
  return true;
}

}  // namespace cumix::fuzz
