#include <spanstream>

#include <ostream>
#include "cumix/cumix.hpp"
#include "host/api/data_access.hpp"
#include "host/inference/distributions.hpp"
#include "host/inference/hypothesis.hpp"
#include "host/model/model_file.hpp"
#include "host/predict/csv_writer.hpp"
#include "host/predict/divergence.hpp"
#include "host/predict/predict.hpp"
#include "host/predict/simulate.hpp"
#include "host/report/figures.hpp"
#include "host/report/page.hpp"
#include "host/report/tables.hpp"
#include "host/report/text.hpp"

namespace cumix {

namespace {

std::shared_ptr<const Table> table_if_any(const Data* data, ReadOptions options, const Hardware& hardware) {
  options.threads = hardware.threads;
  return data != nullptr ? DataAccess::table(*data, options, hardware) : nullptr;
}

/// Returns the warnings.
std::vector<std::string> forecast(const Fitted& fitted, const Data& data, const std::vector<std::string>& what,
                                  const Resources& resources, std::uint64_t seed, bool in_parts,
                                  const std::function<void(Predictions)>& take) {
  Watch watch("predict", resources.progress);
  const Hardware hardware(resources, &watch);
  const std::vector<PredictedColumn> columns = predicted_columns(fitted.structure, what);
  ReadOptions options = new_data_options(fitted.structure, columns);
  options.threads = hardware.threads;
  options.blank_rows = true;
  Forecaster forecaster(fitted, columns, hardware, seed);
  const auto visit = [&](const Table& table) { take(forecaster.predict(table)); };
  in_parts && !forecaster.needs_all_rows() ? DataAccess::each_part(data, options, hardware, visit)
                                           : visit(*DataAccess::table(data, options, hardware));
  return forecaster.warnings();
}

}  // namespace

Model::Model(std::shared_ptr<const Fitted> fitted) : fitted_(std::move(fitted)) {}

Model Model::load(const std::filesystem::path& path, const Extensions& extensions) {
  const Watch watch("load");
  return Model(std::make_shared<Fitted>(load_model(path, extensions)));
}

void Model::save(const std::filesystem::path& path) const {
  const Watch watch("save");
  save_model(*fitted_, path);
}

std::string Model::serialise() const {
  const Watch watch("save");
  return model_text(*fitted_);
}

Model Model::deserialise(std::string_view text, const Extensions& extensions) {
  const Watch watch("load");
  std::ispanstream input(text);
  return Model(std::make_shared<Fitted>(read_model(input, "the text", extensions)));
}

const Description& Model::description() const { return fitted_->description; }

const Summary& Model::summary() const { return fitted_->summary; }

std::string Model::summary_text() const {
  const Watch watch("summary");
  return cumix::summary_text(*fitted_);
}

std::string Model::summary_json() const {
  const Watch watch("summary");
  return cumix::summary_json(fitted_->summary);
}

double Model::covariance(std::size_t i, std::size_t j) const {
  if (std::max(i, j) >= summary().coefficients.size()) {
    throw InputError("the model has only " + std::to_string(summary().coefficients.size()) + " coefficients");
  }
  return fitted_->covariance_of(static_cast<int>(i), static_cast<int>(j));
}

Frame Model::covariance_table() const { return cumix::covariance_table(*fitted_); }

const std::vector<PartialEffect>& Model::effects() const { return fitted_->effects; }

Frame Model::effects_table() const {
  const Watch watch("effects");
  if (effects().empty()) {
    throw InputError("the model has no partial effects; they are of fitted terms s(), te(), ti(), ri() and kernel()");
  }
  return cumix::effects_table(*fitted_, central_normal_quantile(summary().level));
}

WaldTest Model::test(const std::vector<std::string>& hypotheses) const {
  const Watch watch("test");
  return wald_test(*fitted_, hypotheses);
}

Predictions Model::predict(const Data& data, const std::vector<std::string>& what, const Resources& resources,
                           std::uint64_t seed) const {
  Predictions all;
  std::vector<std::string> warnings =
      forecast(*fitted_, data, what, resources, seed, false, [&](Predictions whole) { all = std::move(whole); });
  all.warnings = std::move(warnings);
  return all;
}

std::vector<std::string> Model::predict_csv(const Data& data, std::ostream& out, const std::vector<std::string>& what,
                                            const Resources& resources, std::uint64_t seed) const {
  bool first = true;
  return forecast(*fitted_, data, what, resources, seed, true, [&](const Predictions& part) {
    write_predictions(part, out, resources.threads, std::exchange(first, false));
    if (!out) {
      throw Error("cannot write the predictions to the output");
    }
  });
}

Frame Model::simulate(const Data* covariates, std::int64_t rows, std::uint64_t seed, const Resources& resources) const {
  Watch watch("simulate", resources.progress);
  const Hardware hardware(resources, &watch);
  const std::optional<Data> drawn = covariates == nullptr && fitted_->structure.covariates > 0
                                        ? std::optional(draw_covariates(*fitted_, rows, seed, hardware).data())
                                        : std::nullopt;
  const auto table = table_if_any(drawn ? &*drawn : covariates, simulation_options(fitted_->structure), hardware);
  return cumix::simulate(*fitted_, table.get(), rows, seed, hardware);
}

Frame Model::divergences(const Data* covariates, std::uint64_t seed, const Resources& resources) const {
  Watch watch("divergences", resources.progress);
  const Hardware hardware(resources, &watch);
  if (fitted_->structure.covariates > 0) {
    throw InputError(
        "divergences are between components at given covariates, which a cluster-weighted model draws itself");
  }
  const auto table = table_if_any(covariates, divergence_options(fitted_->structure), hardware);
  return cumix::divergences(*fitted_, table.get(), seed, hardware);
}

Figures Model::figures(const Data* data, const std::vector<std::string>& along, const Resources& resources,
                       std::uint64_t seed) const {
  Watch watch("figures", resources.progress);
  const Hardware hardware(resources, &watch);
  if (data == nullptr && !along.empty()) {
    throw InputError("--along needs data to draw");
  }
  std::optional<ShownRows> rows;
  if (const auto table = table_if_any(data, ShownRows::read_options(fitted_->structure), hardware)) {
    rows.emplace(*fitted_, *table, hardware, seed);
  }
  return make_figures(*fitted_, rows ? &*rows : nullptr, along);
}

std::string Model::report(const Figures& figures) const {
  const Watch watch("report");
  return report_page(*fitted_, figures);
}

}  // namespace cumix
