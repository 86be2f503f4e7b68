#pragma once

#include <CLI/CLI.hpp>
#include <charconv>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "cumix/description.hpp"
#include "cumix/error.hpp"
#include "cumix/options.hpp"

// The groups of options that commands take. It is a header because CLI11 is slow to compile.

namespace cumix::cli {

/// Reads decimal numbers only, where CLI11 would take 010 for octal and wrap -1 around.
template <class Number>
Number read_number(const std::string& option, const std::string& text) {
  Number value{};
  const char* end = text.data() + text.size();
  if (const auto [stop, error] = std::from_chars(text.data(), end, value); error != std::errc() || stop != end) {
    throw InputError(option + " needs " + (std::is_integral_v<Number> ? "a whole number" : "a number") + ", not '" +
                     text + "'");
  }
  return value;
}

/// Commas inside brackets, as in `mu[1,2]` and `uniform(0,10)`, do not separate.
inline std::vector<std::string> split_list(const std::string& list) {
  std::vector<std::string> words(1);
  int depth = 0;
  for (const char c : list) {
    depth += c == '[' || c == '(' ? 1 : c == ']' || c == ')' ? -1 : 0;
    if (c == ',' && depth == 0) {
      words.emplace_back();
    } else {
      words.back() += c;
    }
  }
  for (std::string& word : words) {
    CLI::detail::trim(word);
  }
  return words;
}

/// Adds options under one heading of the help.
class OptionGroup {
 public:
  OptionGroup(CLI::App& app, std::string heading) : app_(&app), heading_(std::move(heading)) {}

  CLI::Option* custom(const std::string& names, const std::string& type,
                      const std::function<void(const std::string&)>& read, const std::string& help) {
    return app_->add_option_function<std::string>(names, read, help)->type_name(type)->group(heading_);
  }

  /// An empty value, as from an unset shell variable, is refused.
  template <class Text>
  CLI::Option* text(const std::string& names, const std::string& type, Text& value, const std::string& help) {
    return custom(
        names, type,
        [&value, names](const std::string& given) {
          if (given.empty()) {
            throw InputError(names.substr(0, names.find(',')) + " is empty");
          }
          value = given;
        },
        help);
  }

  template <class Number>
  void number(const std::string& names, Number& value, const std::string& help) {
    custom(
        names, std::is_integral_v<Number> ? "N" : "X",
        [&value, names](const std::string& given) {
          value = read_number<Number>(names.substr(0, names.find(',')), given);
        },
        help);
  }

  template <class Number>
  void number(const std::string& name, std::optional<Number>& value, const std::string& help) {
    custom(
        name, std::is_integral_v<Number> ? "N" : "X",
        [&value, name](const std::string& given) { value = read_number<Number>(name, given); }, help);
  }

  void list(const std::string& names, const std::string& type, std::vector<std::string>& values,
            const std::string& help) {
    custom(names, type, [&values](const std::string& given) { values = split_list(given); }, help);
  }

  void flag(const std::string& names, bool& value, const std::string& help) {
    app_->add_flag(names, value, help)->group(heading_);
  }

  /// Its values are read from the order of parsing.
  void repeated(const std::string& name, const std::string& type, const std::string& help) {
    app_->add_option(name, help)
        ->type_name(type)
        ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
        ->group(heading_);
  }

 private:
  CLI::App* app_;
  std::string heading_;
};

inline void add_model_options(CLI::App& app, Description& description, bool fits) {
  OptionGroup model(app, "Model");
  model.repeated("--formula", "'y ~ x'", "A response and its first parameter's predictor; repeat it for more");
  model.repeated("--family", "NAME[,...]",
                 "For the latest --formula: one for all components, or one each. Default: normal");
  model.repeated("--param", "'sigma ~ x'",
                 "Likewise: another predictor; 'mu[1,2] ~ x' for some components. Default: ~ 1");
  model.repeated("--link", "mu=NAME", "Likewise: identity, log, inverse, sqrt, logit, probit or cloglog");
  model.custom(
      "-k,--components", fits ? "N[:M]" : "N",
      [&](const std::string& given) {
        const std::size_t colon = given.find(':');
        description.k = read_number<int>("-k", given.substr(0, colon));
        description.k_max = colon == std::string::npos ? 0 : read_number<int>("-k", given.substr(colon + 1));
        description.k_max = colon != std::string::npos && description.k_max == 0 ? -1 : description.k_max;
      },
      fits ? "The number of components, or a range to choose from. Default: 2"
           : "The number of components. Default: 2");
  model.repeated("--gate", "'~ w'", "The mixing weights' predictor; 'logit[3] ~ w' for one. Default: ~ 1");
  model.custom(
      "--inflate", "X[,...]",
      [&](const std::string& given) {
        for (const std::string& word : split_list(given)) {
          description.inflate.push_back(read_number<double>("--inflate", word));
        }
      },
      "Point masses at these values, in addition to the k components");
  model.text("--group", "COLUMN", description.group, "Rows with equal values share a component");
  if (fits) {
    model.number("--entropy", description.entropy, "Penalty on the weights' entropy; 0.05 empties surplus components");
    model.text("--weights", "COLUMN", description.weights, "Case weights, used without rescaling");
    model.text("--known", "COLUMN", description.known, "Each row's component, missing where it is not known");
  }
}

/// --family, --param and --link belong to the latest --formula; before any, to the first.
inline void read_model_options(const CLI::App& app, Description& description) {
  std::vector<Response>& responses = description.responses;
  responses.resize(1);
  std::map<std::string, std::size_t> seen;
  bool has_family = false;
  bool has_gate = false;
  for (const CLI::Option* option : app.parse_order()) {
    const std::string name = option->get_name();
    const std::size_t index = seen[name]++;
    const std::string value = index < option->results().size() ? option->results()[index] : "";
    if (name == "--formula") {
      has_family = has_family && index == 0;
      responses.resize(index + 1);
      responses.back().formula = value;
    } else if (name == "--param") {
      responses.back().params.push_back(value);
    } else if (name == "--link") {
      std::ranges::copy(split_list(value), std::back_inserter(responses.back().links));
    } else if (name == "--family" && std::exchange(has_family, true)) {
      throw InputError("--family stands twice for one --formula; for a family each, write --family normal,laplace");
    } else if (name == "--family") {
      responses.back().families = split_list(value);
    } else if (name == "--gate" && CLI::detail::trim_copy(value).starts_with("logit")) {
      description.logits.push_back(value);
    } else if (name == "--gate" && std::exchange(has_gate, true)) {
      throw InputError("--gate stands twice; for one component, write --gate 'logit[3] ~ w'");
    } else if (name == "--gate") {
      description.gate = value;
    }
  }
  if (seen["--formula"] == 0) {
    throw InputError(app.get_name() + " needs a --formula, such as --formula 'y ~ x'");
  }
}

inline void add_fitting_options(CLI::App& app, Options& options, std::string& validation) {
  OptionGroup search(app, "Search");
  search.text("--solver", "NAME", options.solver,
              "auto (default), em, plain_em, cem, sem, lbfgs, or one for mini-batches");
  search.number("--starts", options.starts, "Default: as many as suit the data");
  search.text("--start-labels", "COLUMN", options.start_labels, "Start from these components");
  search.list("--start-posteriors", "A,B,...", options.start_posteriors, "Start from these columns of posteriors");
  search.text("--start-model", "MODEL", options.start_model, "Start from a saved model");
  search.number("--seed", options.seed, "For all random draws. Default: 1");
  search.number("--max-iterations", options.max_iterations, "For each start. Default: 2000");
  search.number("--tolerance", options.tolerance, "Log-likelihood that may be left to gain. Default: 1e-8");
  search.number("--min-weight", options.min_weight, "Remove components under this weight. Default: none");
  search.text("--criterion", "NAME", options.criterion, "For a range of -k: bic (default), aic, icl or cv");
  search.number("--folds", options.folds, "Of --criterion cv. Default: 5");
  search.flag("--trace", options.trace, "Report the log-likelihood of each iteration");

  OptionGroup training(app, "Mini-batch training, with --solver sgd, adam, adamw, rmsprop, adagrad or adadelta");
  training.number("--epochs", options.epochs, "The most passes over the rows. Default: to suit the data");
  training.number("--batch-size", options.batch_size, "Rows in a step. Default: from 32, to suit the data");
  training.number("--learning-rate", options.learning_rate, "At the start. Default: 0.01; adagrad 0.1, adadelta 1");
  training.text("--schedule", "NAME", options.schedule, "plateau (default), constant, cosine or exponential");
  training.number("--momentum", options.momentum, "Default: 0.9; rmsprop 0");
  training.number("--weight-decay", options.weight_decay, "Of the standardised slopes. Default: 0; adamw 0.001");
  training.number("--clip", options.clip, "The greatest length of a gradient. Default: none; sgd 5");
  training.number("--validation-split", options.validation_split, "The share to hold out for early stopping");
  training.text("--validation", "FILE", validation, "Other rows for early stopping");
  training.number("--patience", options.patience, "Stop after so many epochs without a better loss; 0 for never");

  OptionGroup inference(app, "Inference");
  inference.text("--errors", "NAME", options.errors, "observed (default), or sandwich, clustered by --group");
  inference.number("--bootstrap", options.bootstrap, "Take errors and intervals from so many replicates");
  inference.number("--level", options.level, "Of the confidence intervals. Default: 0.95");
  inference.number("--test-k", options.test_k, "Test k against k + 1 with so many parametric replicates");
  inference.flag("--standard-errors", options.standard_errors, "Compute them also past 1,500 parameters");
}

inline void add_resources(CLI::App& app, Resources& resources, bool fits) {
  OptionGroup group(app, "Resources");
  group.text("--device", "NAME", resources.device, "auto (default), cpu, cuda or cuda:N");
  group.number("--threads", resources.threads, "Default: all cores. Results do not depend on it");
  if (fits) {
    group.text("--precision", "NAME", resources.precision, "double (default) or single");
  }
}

}  // namespace cumix::cli
