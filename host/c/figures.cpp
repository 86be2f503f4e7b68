#include <nlohmann/json.hpp>

#include "host/api/data_access.hpp"
#include "host/c/boundary.hpp"
#include "host/model/atomic_file.hpp"

using namespace cumix;
using namespace cumix::c;
using nlohmann::json;

namespace {

json json_of(const Figure::Axis& axis) {
  return {{"label", axis.label},
          {"low", axis.low},
          {"high", axis.high},
          {"ticks", axis.ticks},
          {"tick_labels", axis.tick_labels}};
}

json json_of(const Figure::Layer& layer) {
  constexpr const char* marks[] = {"points", "line", "area"};
  constexpr const char* symbols[] = {"circle", "square", "triangle", "diamond", "wedge"};
  return {{"mark", marks[std::to_underlying(layer.mark)]},
          {"label", layer.label},
          {"colour", layer.colour},
          {"opacity", layer.opacity},
          {"symbol", symbols[std::to_underlying(layer.symbol)]},
          {"size", layer.size},
          {"dashed", layer.dashed},
          {"x", layer.x},
          {"y", layer.y}};
}

json json_of(const Figure& figure) {
  json layers = json::array();
  for (const Figure::Layer& layer : figure.layers) {
    layers.push_back(json_of(layer));
  }
  return {{"kind", figure.kind},    {"title", figure.title},  {"caption", figure.caption},
          {"x", json_of(figure.x)}, {"y", json_of(figure.y)}, {"layers", std::move(layers)}};
}

Figures figures_of(const cumix_model* model, const cumix_data* data, const char* const* along, int64_t count,
                   const cumix_settings* settings) {
  const Options& options = settings_of(settings).options;
  return model_of(model).figures(data_if_any(data), texts_of(along, count, "along"), options, options.seed);
}

}  // namespace

cumix_status cumix_model_figures_json(const cumix_model* model, const cumix_data* data, const char* const* along,
                                      int64_t count, const cumix_settings* settings, char** text) {
  return produce(text, [&] {
    const Figures all = figures_of(model, data, along, count, settings);
    json figures = json::array();
    for (const Figure& figure : all.figures) {
      figures.push_back(json_of(figure));
    }
    return new_text(json{{"figures", std::move(figures)}, {"notes", all.notes}}.dump());
  });
}

cumix_status cumix_model_report(const cumix_model* model, const cumix_data* data, const char* const* along,
                                int64_t count, const cumix_settings* settings, const char* path) {
  return guarded([&] {
    check_writable(given(path, "path"));
    for (const std::filesystem::path& input :
         data != nullptr ? DataAccess::paths(data->data) : std::vector<std::filesystem::path>()) {
      if (std::error_code ignored; std::filesystem::equivalent(path, input, ignored)) {
        throw InputError(input.string() + " is the data, which the page would overwrite; choose another name");
      }
    }
    write_atomically(path, model_of(model).report(figures_of(model, data, along, count, settings)));
  });
}
