#include <cmath>
#include <mutex>
#include <nlohmann/json.hpp>

#include "host/c/table.hpp"
#include "host/model/model_file.hpp"
#include "host/table/text.hpp"

using namespace cumix;
using namespace cumix::c;
using nlohmann::json;

struct cumix_model {  // NOLINT(readability-identifier-naming)
  Model model;
  mutable std::once_flag parsed;
  mutable json summary;  ///< Parsed when a part of it is first asked for.
};

namespace {

const json& part_of(const cumix_model* model, const char* path) {
  std::call_once(given(model, "model")->parsed, [&] { model->summary = json::parse(model->model.summary_json()); });
  try {
    return model->summary.at(json::json_pointer("/" + std::string(given(path, "path"))));
  } catch (const json::exception&) {
    throw InputError("the summary has no part " + in_quotes(path));
  }
}

}  // namespace

const Model& cumix::c::model_of(const cumix_model* model) { return given(model, "model")->model; }

cumix_model* cumix::c::new_model(Model model) { return new cumix_model{std::move(model)}; }

cumix_status cumix_fit(const cumix_data* data, const cumix_settings* settings, cumix_model** model) {
  return produce(model, [&] {
    return new_model(fit(given(data, "data")->data, settings_of(settings).description, settings_of(settings).options));
  });
}

cumix_status cumix_define(const cumix_data* covariates, const cumix_settings* settings, const char* const* values,
                          int64_t count, cumix_model** model) {
  return produce(model, [&] {
    return new_model(
        define(settings_of(settings).description, texts_of(values, count, "values"), data_if_any(covariates)));
  });
}

cumix_status cumix_model_load(const char* path, cumix_model** model) {
  return produce(model, [&] { return new_model(Model::load(given(path, "path"))); });
}

cumix_status cumix_model_save(const cumix_model* model, const char* path) {
  return guarded([&] { model_of(model).save(given(path, "path")); });
}

cumix_status cumix_model_serialise(const cumix_model* model, char** text) {
  return produce(text, [&] { return new_text(model_of(model).serialise()); });
}

cumix_status cumix_model_deserialise(const char* text, cumix_model** model) {
  return produce(model, [&] { return new_model(Model::deserialise(given(text, "text"))); });
}

cumix_status cumix_model_summary(const cumix_model* model, char** text) {
  return produce(text, [&] { return new_text(model_of(model).summary_text()); });
}

cumix_status cumix_model_summary_json(const cumix_model* model, char** json) {
  return produce(json, [&] { return new_text(model_of(model).summary_json()); });
}

cumix_status cumix_model_description_json(const cumix_model* model, char** json) {
  return produce(json, [&] { return new_text(description_json(model_of(model).description())); });
}

cumix_status cumix_model_number(const cumix_model* model, const char* path, double* number) {
  return guarded([&] {
    const json& part = part_of(model, path);
    if (part.is_string() || part.is_object()) {
      throw InputError("the summary's " + in_quotes(path) + " is not a number");
    }
    *given(number, "number") = part.is_null()      ? NAN
                               : part.is_array()   ? static_cast<double>(part.size())
                               : part.is_boolean() ? static_cast<double>(part.get<bool>())
                                                   : part.get<double>();
  });
}

cumix_status cumix_model_text(const cumix_model* model, const char* path, char** text) {
  return produce(text, [&] {
    const json& part = part_of(model, path);
    return new_text(part.is_string() ? part.get<std::string>() : part.dump());
  });
}

cumix_status cumix_model_covariance(const cumix_model* model, cumix_table** table) {
  return produce(table, [&] { return new cumix_table(model_of(model).covariance_table()); });
}

cumix_status cumix_model_effects(const cumix_model* model, cumix_table** table) {
  return produce(table, [&] { return new cumix_table(model_of(model).effects_table()); });
}

cumix_status cumix_model_test(const cumix_model* model, const char* const* hypotheses, int64_t count, double* statistic,
                              int32_t* df, double* p_value) {
  return guarded([&] {
    const WaldTest test = model_of(model).test(texts_of(hypotheses, count, "hypotheses"));
    *given(statistic, "statistic") = test.statistic;
    *given(df, "df") = test.df;
    *given(p_value, "p_value") = test.p_value;
  });
}

cumix_status cumix_model_predict(const cumix_model* model, const cumix_data* data, const char* what,
                                 const cumix_settings* settings, cumix_table** table) {
  return produce(table, [&] {
    const Options& options = settings_of(settings).options;
    return new cumix_table(
        model_of(model).predict(given(data, "data")->data, split_list(given(what, "what")), options, options.seed));
  });
}

cumix_status cumix_model_simulate(const cumix_model* model, const cumix_data* covariates, int64_t rows,
                                  const cumix_settings* settings, cumix_table** table) {
  return produce(table, [&] {
    const Options& options = settings_of(settings).options;
    return new cumix_table(model_of(model).simulate(data_if_any(covariates), rows, options.seed, options));
  });
}

cumix_status cumix_model_divergences(const cumix_model* model, const cumix_data* covariates,
                                     const cumix_settings* settings, cumix_table** table) {
  return produce(table, [&] {
    const Options& options = settings_of(settings).options;
    return new cumix_table(model_of(model).divergences(data_if_any(covariates), options.seed, options));
  });
}

void cumix_model_free(cumix_model* model) { delete model; }
