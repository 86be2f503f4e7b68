#include "host/predict/columns.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "cumix/error.hpp"
#include "host/table/suggest.hpp"

namespace cumix {
namespace {

using Kind = Output::Kind;

constexpr std::pair<std::string_view, Kind> words[] = {
    {"mean", Kind::mean},           {"sd", Kind::variance},         {"log_density", Kind::log_density},
    {"gate", Kind::gate},           {"posterior", Kind::posterior}, {"cluster", Kind::cluster},
    {"parameters", Kind::parameter}};

Kind kind_of(const std::string& word) {
  std::vector<std::string> known;
  for (const auto& [name, kind] : words) {
    if (name == word) {
      return kind;
    }
    known.emplace_back(name);
  }
  throw InputError(
      fmt::format("--what has no '{}' (it takes {}){}", word, fmt::join(known, ", "), did_you_mean(word, known)));
}

}  // namespace

std::vector<PredictedColumn> predicted_columns(const Structure& structure, std::span<const std::string> what) {
  if (what.empty()) {
    throw InputError("--what is empty; name something to predict, such as mean");
  }
  const std::vector<ResponseColumns>& responses = structure.design.responses;
  const auto prefix = [&](int response) { return responses.size() > 1 ? responses[response].name + "." : ""; };
  std::vector<PredictedColumn> columns;
  for (const std::string& word : what) {
    const Kind kind = kind_of(word);
    if (kind == Kind::mean || kind == Kind::variance) {
      for (int response = 0; response < responses.size(); ++response) {
        columns.push_back({prefix(response) + word, {kind, response}});
      }
    } else if (kind == Kind::gate || kind == Kind::posterior) {
      for (int k = 0; k < structure.components; ++k) {
        columns.push_back({fmt::format("{}[{}]", word, k + 1), {kind, k}});
      }
    } else if (kind == Kind::parameter) {
      for (int predictor = 0; structure.roles[predictor].response != Role::gate; ++predictor) {
        const Role& role = structure.roles[predictor];
        columns.push_back(
            {fmt::format("{}{}[{}]", prefix(role.response), structure.parameter(role).name, role.component + 1),
             {kind, predictor}});
      }
    } else {
      columns.push_back({word, {kind}});
    }
  }
  return columns;
}

}  // namespace cumix
