#include "cumix/cumix.hpp"
#include "host/api/data_access.hpp"
#include "host/model/model_file.hpp"
#include "host/predict/predict.hpp"
#include "host/report/text.hpp"

namespace cumix {

Model::Model(std::shared_ptr<const Fitted> fitted) : fitted_(std::move(fitted)) {}

Model Model::load(const std::filesystem::path& path) { return Model(std::make_shared<Fitted>(load_model(path))); }

void Model::save(const std::filesystem::path& path) const { save_model(*fitted_, path); }

const Description& Model::description() const { return fitted_->description; }

const Summary& Model::summary() const { return fitted_->summary; }

std::string Model::summary_text() const { return cumix::summary_text(*fitted_); }

std::string Model::summary_json() const { return cumix::summary_json(fitted_->summary); }

Predictions Model::predict(const Data& data, const std::vector<std::string>& what, const Resources& resources) const {
  const Hardware hardware(resources);
  const std::vector<PredictedColumn> columns = predicted_columns(fitted_->structure, what);
  CsvOptions options = new_data_options(fitted_->structure, columns);
  options.threads = hardware.threads;
  return cumix::predict(*fitted_, columns, *DataAccess::table(data, options), hardware);
}

}  // namespace cumix
