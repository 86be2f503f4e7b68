#include "cumix/cumix.hpp"
#include "host/api/data_access.hpp"
#include "host/inference/distributions.hpp"
#include "host/inference/hypothesis.hpp"
#include "host/model/model_file.hpp"
#include "host/predict/predict.hpp"
#include "host/predict/simulate.hpp"
#include "host/report/penalties.hpp"
#include "host/report/text.hpp"

namespace cumix {

Model::Model(std::shared_ptr<const Fitted> fitted) : fitted_(std::move(fitted)) {}

Model Model::load(const std::filesystem::path& path) { return Model(std::make_shared<Fitted>(load_model(path))); }

void Model::save(const std::filesystem::path& path) const { save_model(*fitted_, path); }

const Description& Model::description() const { return fitted_->description; }

const Summary& Model::summary() const { return fitted_->summary; }

std::string Model::summary_text() const { return cumix::summary_text(*fitted_); }

std::string Model::summary_json() const { return cumix::summary_json(fitted_->summary); }

double Model::covariance(std::size_t i, std::size_t j) const {
  if (std::max(i, j) >= summary().coefficients.size()) {
    throw InputError("the model has only " + std::to_string(summary().coefficients.size()) + " coefficients");
  }
  return fitted_->covariance_of(static_cast<int>(i), static_cast<int>(j));
}

std::string Model::covariance_csv() const { return cumix::covariance_csv(*fitted_); }

const std::vector<PartialEffect>& Model::effects() const { return fitted_->effects; }

std::string Model::effects_csv() const {
  if (effects().empty()) {
    throw InputError("the model has no partial effects; they are of fitted terms s(), te(), ti() and ri()");
  }
  return cumix::effects_csv(*fitted_, central_normal_quantile(summary().level));
}

WaldTest Model::test(const std::vector<std::string>& hypotheses) const { return wald_test(*fitted_, hypotheses); }

Predictions Model::predict(const Data& data, const std::vector<std::string>& what, const Resources& resources,
                           std::uint64_t seed) const {
  const Hardware hardware(resources);
  const std::vector<PredictedColumn> columns = predicted_columns(fitted_->structure, what);
  CsvOptions options = new_data_options(fitted_->structure, columns);
  options.threads = hardware.threads;
  options.blank_rows = true;
  return cumix::predict(*fitted_, columns, *DataAccess::table(data, options), hardware, seed);
}

Simulation Model::simulate(const Data* covariates, std::int64_t rows, std::uint64_t seed,
                           const Resources& resources) const {
  const Hardware hardware(resources);
  CsvOptions options = simulation_options(fitted_->structure);
  options.threads = hardware.threads;
  const std::shared_ptr<const Table> table = covariates != nullptr ? DataAccess::table(*covariates, options) : nullptr;
  return cumix::simulate(*fitted_, table.get(), rows, seed, hardware);
}

}  // namespace cumix
