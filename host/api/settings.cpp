#include "host/api/settings.hpp"

#include <algorithm>
#include <charconv>

#include <cctype>
#include <cmath>
#include "cumix/error.hpp"
#include "host/table/suggest.hpp"
#include "host/table/text.hpp"

namespace cumix {
namespace {

using Kind = Setting::Kind;
using Text = const std::string&;

template <class Number>
  requires std::is_arithmetic_v<Number>
void assign(Number& field, Text option, Text value) {
  field = read_number<Number>(option, value);
}

template <class Number>
void assign(std::optional<Number>& field, Text option, Text value) {
  field = read_number<Number>(option, value);
}

void assign(bool& field, Text option, Text value) {
  if (value != "true" && value != "false") {
    throw InputError(option + " needs true or false, not " + in_quotes(value));
  }
  field = value == "true";
}

/// An empty value, as from an unset shell variable, is refused.
template <std::constructible_from<std::string> Field>
void assign(Field& field, Text option, Text value) {
  if (value.empty()) {
    throw InputError(option + " is empty");
  }
  field = value;
}

template <class T>
void assign(std::vector<T>& field, Text option, Text value) {
  std::vector<T> values;
  for (Text word : split_list(value)) {
    assign(values.emplace_back(), option, word);
  }
  field = std::move(values);
}

/// A setting that is one field of the description or the options.
template <class Owner, class Field>
Setting field(std::string_view name, Field Owner::* member, std::string_view value_name, std::string_view help) {
  constexpr bool is_list = requires(Field list) { list.emplace_back(); };
  const auto read = [member](Settings& settings, Text option, Text value) {
    if constexpr (std::same_as<Owner, Description>) {
      assign(settings.description.*member, option, value);
    } else if constexpr (std::same_as<Owner, TextFormat>) {
      assign(settings.options.text_format.*member, option, value);
    } else {
      assign(settings.options.*member, option, value);
    }
  };
  return {name, is_list ? Kind::list : std::same_as<Field, bool> ? Kind::flag : Kind::one, value_name, help, read};
}

void read_formula(Settings& settings, Text /*option*/, Text value) {
  if (!settings.is_first("formula")) {
    settings.begin_response();
  }
  settings.response().formula = value;
}

void read_family(Settings& settings, Text /*option*/, Text value) {
  if (!settings.is_first("family")) {
    throw InputError("--family stands twice for one --formula; for a family each, write --family normal,laplace");
  }
  settings.response().families = split_list(value);
}

void read_param(Settings& settings, Text /*option*/, Text value) { settings.response().params.push_back(value); }

void read_network(Settings& settings, Text /*option*/, Text value) { settings.description.networks.push_back(value); }

void read_link(Settings& settings, Text /*option*/, Text value) {
  settings.response().links.append_range(split_list(value));
}

void read_covariance(Settings& settings, Text option, Text value) {
  if (!settings.is_first("covariance")) {
    throw InputError("--covariance stands twice for one --formula");
  }
  assign(settings.response().covariance, option, value);
}

void read_k(Settings& settings, Text /*option*/, Text value) {
  const std::size_t colon = value.find(':');
  const bool automatic = value.substr(0, colon) == "auto";
  const int k = automatic ? automatic_k : read_number<int>("-k", value.substr(0, colon));
  if (!automatic && k < 1) {
    throw InputError("-k is " + value + ", but must be from 1 to 1024, or auto");
  }
  const int most = colon == std::string::npos ? 0 : read_number<int>("-k", value.substr(colon + 1));
  settings.description.k = k;
  settings.description.k_max = colon != std::string::npos && most == 0 ? -1 : most;
}

/// A number of bytes, or of K, M, G or T, which are powers of 1024.
void read_memory_limit(Settings& settings, Text option, Text value) {
  const std::size_t end = std::min(value.find_first_not_of("0123456789.e+"), value.size());
  std::string unit(trimmed(value.substr(end)));
  std::ranges::transform(unit, unit.begin(), [](unsigned char letter) { return std::toupper(letter); });
  const std::size_t power = unit.empty() ? 0 : std::string_view("BKMGT").find(unit[0]);
  const double bytes =
      power > 4 ? 0 : std::ldexp(parse_number(value.substr(0, end)).value_or(0), 10 * static_cast<int>(power));
  if (!(bytes >= 1 && bytes < 1e18) || (unit.size() > 1 && unit.substr(1) != "B" && unit.substr(1) != "IB")) {
    throw InputError(option + " needs a size, such as 500M or 2G, not " + in_quotes(value));
  }
  settings.options.memory_limit = static_cast<std::uint64_t>(bytes);
}

void read_gate(Settings& settings, Text /*option*/, Text value) {
  if (trimmed(value).starts_with("logit")) {
    settings.description.logits.push_back(value);
  } else if (settings.is_first("gate")) {
    settings.description.gate = value;
  } else {
    throw InputError("--gate stands twice; for one component, write --gate 'logit[3] ~ w'");
  }
}

void read_validation(Settings& settings, Text option, Text value) {
  assign(settings.validation_path, option, value);
  settings.options.validation = Data::from_csv(value);
}

std::vector<Setting> list_settings() {
  std::vector<Setting> all;
  const auto add = [&](std::string_view heading, int uses, std::initializer_list<Setting> settings) {
    for (const Setting& setting : settings) {
      all.push_back(setting);
      all.back().heading = heading;
      all.back().uses = uses;
    }
  };
  constexpr int with_data = Setting::fit | Setting::objective;
  constexpr int with_formulas = with_data | Setting::define;
  constexpr int any_model = with_formulas | Setting::kernel;

  add("Model", any_model,
      {{"formula", Kind::repeated, "'y ~ x'", "A response and its first parameter's predictor; repeat it for more",
        read_formula},
       {.name = "family",
        .kind = Kind::list,
        .value_name = "NAME[,...]",
        .help = "For the latest --formula: one for all components, or one each. Default: normal",
        .read = read_family,
        .of_response = true},
       {.name = "link",
        .kind = Kind::repeated,
        .value_name = "mu=NAME",
        .help = "Likewise: identity, log, inverse, sqrt, logit, probit or cloglog",
        .read = read_link,
        .of_response = true}});
  add("Model", with_formulas,
      {{.name = "param",
        .kind = Kind::repeated,
        .value_name = "'sigma ~ x'",
        .help = "Likewise: another predictor; 'mu[1,2] ~ x' for some components. Default: ~ 1",
        .read = read_param,
        .of_response = true},
       {.name = "covariance",
        .value_name = "NAME",
        .help = "Likewise, for mvnormal, mvt and covariates: full (default), diagonal, spherical or tied",
        .read = read_covariance,
        .of_response = true},
       {"gate", Kind::repeated, "'~ w'", "The mixing weights' predictor; 'logit[3] ~ w' for one. Default: ~ 1",
        read_gate},
       field("covariate-density", &Description::covariate_density, "'x + z'",
             "Covariates with a density in each component, as in 'x + g + poisson(n)'"),
       field("group", &Description::group, "COLUMN", "Rows with equal values share a component")});
  add("Model", any_model,
      {{"k", Kind::one, "N[:M]", "The number of components; to fit, also a range to choose from, or auto. Default: 2",
        read_k},
       field("inflate", &Description::inflate, "X[,...]",
             "Point masses at these values, in addition to the k components")});
  add("Model", with_data,
      {{"network", Kind::repeated, "body=64,64",
        "The hidden widths of the term body(...); then any of ,activation=tanh,bias=false,dropout=0.1,decay=0.001",
        read_network},
       field("weights", &Description::weights, "COLUMN", "Case weights, used without rescaling"),
       field("known", &Description::known, "COLUMN", "Each row's component, missing where it is not known")});
  add("Model", Setting::fit,
      {field("entropy", &Description::entropy, "X", "Penalty on the weights' entropy; 0.05 empties surplus components"),
       field("prior", &Description::prior, "default", "Or some of mean=0.01,covariance=0.01,scale=0.01,weights=2")});

  add("Search", Setting::fit,
      {field("solver", &Options::solver, "NAME",
             "auto (default), em, plain_em, smem, cem, sem, lbfgs, cg, descent, trust_region, or one for mini-batches"),
       field("starts", &Options::starts, "N", "Default: as many as suit the data"),
       field("start-labels", &Options::start_labels, "COLUMN", "Start from these components"),
       field("start-posteriors", &Options::start_posteriors, "A,B,...", "Start from these columns of posteriors"),
       field("start-model", &Options::start_model, "MODEL", "Start from a saved model"),
       field("freeze", &Options::freeze, "N[,...]", "Keep these components of --start-model as they are"),
       field("max-iterations", &Options::max_iterations, "N", "For each start. Default: 2000"),
       field("tolerance", &Options::tolerance, "X", "Log-likelihood that may be left to gain. Default: 1e-8"),
       field("min-weight", &Options::min_weight, "X", "Remove components under this weight. Default: none"),
       field("criterion", &Options::criterion, "NAME", "To choose -k: bic (default), aic, icl or cv"),
       field("folds", &Options::folds, "N", "Of --criterion cv. Default: 5"),
       field("trace", &Options::trace, "", "Report the log-likelihood of each iteration")});

  add("Mini-batch training, with a --network or --solver sgd, adam, adamw, rmsprop, adagrad or adadelta", Setting::fit,
      {field("epochs", &Options::epochs, "N", "The most passes over the rows. Default: to suit the data"),
       field("batch-size", &Options::batch_size, "N", "Rows in a step. Default: from 32, to suit the data"),
       field("learning-rate", &Options::learning_rate, "X", "At the start. Default: 0.01; adagrad 0.1, adadelta 1"),
       field("schedule", &Options::schedule, "NAME", "plateau (default), constant, cosine or exponential"),
       field("momentum", &Options::momentum, "X", "Default: 0.9; rmsprop 0"),
       field("weight-decay", &Options::weight_decay, "X", "Of the standardised slopes. Default: 0; adamw 0.001"),
       field("clip", &Options::clip, "X", "The greatest length of a gradient. Default: none; sgd 5"),
       field("validation-split", &Options::validation_split, "X", "The share to hold out for early stopping"),
       {"validation", Kind::one, "FILE", "Other rows for early stopping", read_validation},
       field("patience", &Options::patience, "N", "Stop after so many epochs without a better loss; 0 for never"),
       field("ensemble", &Options::ensemble, "N", "Pool so many fits of a model with a network into one mixture")});

  add("Inference", Setting::fit,
      {field("errors", &Options::errors, "NAME", "observed (default), or sandwich, clustered by --group"),
       field("bootstrap", &Options::bootstrap, "N", "Take errors and intervals from so many replicates"),
       field("level", &Options::level, "X", "Of the confidence intervals. Default: 0.95"),
       field("test-k", &Options::test_k, "N", "Test k against k + 1 with so many parametric replicates"),
       field("standard-errors", &Options::standard_errors, "", "Compute them also where that is slow")});

  add("Text files", with_data | Setting::predict,
      {field("encoding", &TextFormat::encoding, "NAME", "Such as latin1 or UTF-16. Default: UTF-8"),
       field("separator", &TextFormat::separator, "NAME", "comma, semicolon, tab or space. Default: the header's"),
       field("decimal", &TextFormat::decimal, "NAME", "point or comma. Default: that of the first rows")});

  add("Resources", Setting::fit | Setting::predict,
      {field("seed", &Options::seed, "N", "For all random draws. Default: 1")});
  add("Resources", with_data | Setting::predict,
      {field("device", &Options::device, "NAME", "auto (default), cpu, cuda or cuda:N")});
  add("Resources", with_data | Setting::predict | Setting::kernel,
      {field("threads", &Options::threads, "N", "Default: all cores. Results do not depend on it")});
  add("Resources", with_data,
      {field("precision", &Options::precision, "NAME",
             "double or single. Default: double, but single to fit a network")});
  add("Resources", with_data | Setting::predict,
      {{"memory-limit", Kind::one, "SIZE", "As 2G. Rows past it go to scratch files in TMPDIR", read_memory_limit}});
  add("Resources", Setting::fit,
      {field("checkpoint", &Options::checkpoint, "FILE", "Keep the progress there, and resume from it")});
  return all;
}

}  // namespace

std::span<const Setting> all_settings() {
  static const std::vector<Setting> all = list_settings();
  return all;
}

void Settings::set(std::string_view name, const std::string& value) {
  std::string dashed(name);
  std::ranges::replace(dashed, '_', '-');
  std::vector<std::string> known;
  for (const Setting& setting : all_settings()) {
    if (setting.name == dashed) {
      setting.read(*this, "--" + dashed, value);
      return;
    }
    known.emplace_back(setting.name);
  }
  throw InputError("unknown option " + in_quotes(name) + did_you_mean(dashed, known));
}

Response& Settings::response() {
  return description.responses.empty() ? description.responses.emplace_back() : description.responses.back();
}

void Settings::begin_response() {
  description.responses.emplace_back();
  seen_.erase("family");
  seen_.erase("covariance");
}

std::vector<std::string> split_list(std::string_view list) {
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
    word = std::string(trimmed(word));
  }
  return words;
}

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

template std::int64_t read_number(const std::string& option, const std::string& text);

}  // namespace cumix
