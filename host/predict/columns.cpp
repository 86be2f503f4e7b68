#include "host/predict/columns.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "cumix/error.hpp"
#include "host/table/suggest.hpp"
#include "host/table/text.hpp"

namespace cumix {
namespace {

using Kind = Output::Kind;

struct Word {
  std::string_view name;
  Kind kind;
  Functional functional = Functional::cdf;

  [[nodiscard]] bool takes_probability() const { return functional == Functional::quantile; }
};

constexpr Word words[] = {{"mean", Kind::mean},
                          {"sd", Kind::variance},
                          {"mode", Kind::functional, Functional::mode},
                          {"quantile", Kind::functional, Functional::quantile},
                          {"interval", Kind::functional, Functional::quantile},
                          {"cdf", Kind::functional, Functional::cdf},
                          {"log_density", Kind::log_density},
                          {"group_log_density", Kind::log_density},
                          {"residual", Kind::functional, Functional::residual},
                          {"crps", Kind::functional, Functional::crps},
                          {"gate", Kind::gate},
                          {"posterior", Kind::posterior},
                          {"cluster", Kind::cluster},
                          {"parameters", Kind::parameter},
                          {"component_mean", Kind::component_mean},
                          {"component_sd", Kind::component_variance}};

/// One entry of `--what`: [response.]word[:probability]
struct Request {
  Word word;
  std::optional<int> response;
  std::string argument;  ///< With its colon.
  double probability = 0;
};

const Word& find_word(const std::string& name) {
  std::vector<std::string> known;
  std::vector<std::string> forms;
  for (const Word& word : words) {
    if (word.name == name) {
      return word;
    }
    known.emplace_back(word.name);
    forms.push_back(known.back() + (word.takes_probability() ? ":P" : ""));
  }
  throw InputError(
      fmt::format("--what has no '{}' (it takes {}){}", name, fmt::join(forms, ", "), did_you_mean(name, known)));
}

Request parse_request(const Structure& structure, const std::string& text) {
  std::optional<int> response;
  std::size_t start = 0;
  for (int index = 0; index < std::ssize(structure.design.responses); ++index) {
    if (const std::string prefix = structure.design.responses[index].name + ".";
        text.starts_with(prefix) && prefix.size() > start) {
      response = index;
      start = prefix.size();
    }
  }
  const std::size_t colon = std::min(text.find(':', start), text.size());
  Request request{find_word(text.substr(start, colon - start)), response, text.substr(colon)};
  const std::string_view name = request.word.name;
  if (request.word.takes_probability()) {
    request.probability = request.argument.empty() ? 0 : parse_number(request.argument.substr(1)).value_or(0);
    const double highest = name == "interval" ? (1 + request.probability) / 2 : request.probability;
    if (!(request.probability > 0 && highest < 1)) {
      throw InputError(fmt::format("--what '{}' needs a probability above 0 and below 1, as in {}:0.9", text, name));
    }
  } else if (!request.argument.empty()) {
    throw InputError(fmt::format("--what '{}': nothing may follow {}", text, name));
  }
  if (response && request.word.kind < Kind::parameter) {
    throw InputError(fmt::format("--what '{}': {} is not of one response; write {}", text, name, name));
  }
  if (response >= structure.outcomes() && request.word.kind >= Kind::mean) {
    throw InputError(fmt::format(
        "--what '{}': predictions are given that covariate, which has only parameters, component_mean and component_sd",
        text));
  }
  if (name == "group_log_density" && structure.group.empty()) {
    throw InputError("--what group_log_density needs a model that was fitted with --group; use log_density");
  }
  return request;
}

/// Throws InputError unless every family of the response has what the request needs.
void check_available(const Structure& structure, const Request& request, int response) {
  for (const Family* family : structure.families[response]) {
    const bool functional = request.word.kind == Kind::functional;
    if (functional ? family->builtin_index < 0 : request.word.kind != Kind::parameter && !family->traits.has_moments) {
      throw InputError(fmt::format("--what {}: family {} has no {}; {}", request.word.name, family->traits.name,
                                   functional ? "distribution function" : "function moments",
                                   family == &category_family() ? "mean gives the probability of each level"
                                                                : "parameters, posterior and log_density are there"));
    }
  }
}

void add_response_columns(const Structure& structure, const Request& request, int response,
                          std::vector<PredictedColumn>& columns) {
  const auto responses = static_cast<int>(structure.design.responses.size());
  const std::string prefix =
      structure.outcomes() > 1 || response > 0 ? structure.design.responses[response].name + "." : "";
  const auto [name, kind, functional] = request.word;
  check_available(structure, request, response);
  if (kind == Kind::parameter) {
    const VectorResponse* const vector = structure.vector_of(response);
    // Only the first column lists a spherical scale, unless another is asked for alone.
    const bool listed = vector != nullptr && vector->covariance == Covariance::spherical && response > vector->first &&
                        !request.response;
    for (int predictor = 0; predictor < std::ssize(structure.roles); ++predictor) {
      if (const Role& role = structure.roles[predictor];
          role.response == response && role.component < structure.k() && !(listed && role.parameter == 1)) {
        columns.push_back(
            {fmt::format("{}[{}]", structure.qualified_name(role), role.component + 1), {kind, predictor}});
      }
    }
  } else if (kind == Kind::component_mean || kind == Kind::component_variance) {
    for (int k = 0; k < structure.components; ++k) {
      columns.push_back({fmt::format("{}{}[{}]", prefix, name, k + 1), {kind, k * responses + response}});
    }
  } else if (name == "interval") {
    columns.push_back(
        {prefix + "lower" + request.argument, {kind, response, functional, (1 - request.probability) / 2}});
    columns.push_back(
        {prefix + "upper" + request.argument, {kind, response, functional, (1 + request.probability) / 2}});
  } else {
    columns.push_back(
        {fmt::format("{}{}{}", prefix, name, request.argument), {kind, response, functional, request.probability}});
  }
}

}  // namespace

std::vector<PredictedColumn> predicted_columns(const Structure& structure, std::span<const std::string> what) {
  if (what.empty()) {
    throw InputError("--what is empty; name something to predict, such as mean");
  }
  std::vector<PredictedColumn> columns;
  for (const std::string& text : what) {
    const Request request = parse_request(structure, text);
    const Kind kind = request.word.kind;
    const bool of_group = !structure.group.empty() && kind != Kind::gate && text != "log_density";
    if (kind == Kind::log_density || kind == Kind::cluster) {
      columns.push_back({text, {kind}, of_group});
    } else if (kind == Kind::gate || kind == Kind::posterior) {
      for (int k = 0; k < structure.components; ++k) {
        columns.push_back({fmt::format("{}[{}]", text, k + 1), {kind, k}, of_group});
      }
    } else {
      for (int response = 0; response < std::ssize(structure.design.responses); ++response) {
        if (request.response ? request.response == response : response < structure.outcomes()) {
          add_response_columns(structure, request, response, columns);
        }
      }
    }
  }
  return columns;
}

}  // namespace cumix
