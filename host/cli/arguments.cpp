#include "host/cli/arguments.hpp"

#include <CLI/CLI.hpp>
#include <charconv>
#include <map>
#include <utility>

#include "cumix/cumix.hpp"
#include "host/table/suggest.hpp"

namespace cumix::cli {
namespace {

constexpr const char* fit_examples = R"(Examples:
  cumix fit patent.csv --formula 'Patents ~ lgRD' --family poisson --gate '~ RDS' -k 3 -o model.json
  cumix fit data.csv --formula 'y ~ x + factor(site)' --param 'sigma ~ x' -k 2 --json

Families, with their parameters and links:
  normal, laplace      mu (identity), sigma (log)
  gamma                mu (log), shape (log)
  poisson              mu (log)
  negbinomial          mu (log), size (log)
  bernoulli, binomial  p (logit); the response of binomial is cbind(successes, failures)

Formulas use R's notation: + - * : / ^ . 0 1, I(), log, exp, sqrt, abs, sin, cos, factor, scale,
poly, offset and `quoted names`. Text columns are factors.)";

constexpr const char* predict_outputs = R"(What can be predicted:
  mean, sd      of the mixture
  gate          the mixing weights: gate[1], gate[2], ...
  parameters    each component's, on their natural scale: mu[1], sigma[1], ...
  log_density   of the response; this and the next two need it in the data
  posterior     the probability of each component, given the response
  cluster       the most probable component

Example:
  cumix predict model.json new.csv --what mean,sd,gate > predictions.csv)";

/// Reads decimal numbers only, where CLI11 would take 010 for octal and wrap -1 around.
template <class Number>
CLI::Option* add_number(CLI::App& app, const std::string& names, Number& value, const std::string& help) {
  const auto read = [&value, names](const std::string& text) {
    const char* end = text.data() + text.size();
    if (const auto [stop, error] = std::from_chars(text.data(), end, value); error != std::errc() || stop != end) {
      throw InputError(names.substr(0, names.find(',')) + " needs " +
                       (std::is_integral_v<Number> ? "a whole number" : "a number") + ", not '" + text + "'");
    }
  };
  return app.add_option_function<std::string>(names, read, help)->type_name(std::is_integral_v<Number> ? "N" : "X");
}

void add_resources(CLI::App& app, Resources& resources) {
  app.add_option("--device", resources.device, "auto (default), cpu, cuda or cuda:N")
      ->type_name("NAME")
      ->group("Resources");
  add_number(app, "--threads", resources.threads, "Default: all cores. Results do not depend on it")
      ->group("Resources");
}

CLI::Option* add_repeated(CLI::App& app, const std::string& name, const std::string& type, const std::string& help) {
  return app.add_option(name, help)
      ->type_name(type)
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
      ->group("Model");
}

CLI::App& add_fit(CLI::App& app, Arguments& arguments) {
  CLI::App& fit = *app.add_subcommand("fit", "Fit a model to a CSV file, and print its summary");
  fit.footer(fit_examples);
  fit.add_option("DATA", arguments.data, "A CSV file with a header, or - for standard input")
      ->type_name("")
      ->required();
  fit.add_option("-o,--output", arguments.model, "Save the model to this file")->type_name("MODEL");
  fit.add_flag("--json", arguments.json, "Print the summary as JSON");

  Description& description = arguments.description;
  add_repeated(fit, "--formula", "'y ~ x'", "A response and the predictor of its first parameter (required)");
  add_repeated(fit, "--family", "NAME[,...]", "One for all components, or one each. Default: normal");
  add_repeated(fit, "--param", "'sigma ~ x'", "The predictor of another parameter. Default: ~ 1");
  add_number(fit, "-k,--components", description.k, "The number of components. Default: 2")->group("Model");
  fit.add_option("--gate", description.gate, "The predictor of the mixing weights. Default: ~ 1")
      ->type_name("'~ w'")
      ->group("Model");
  fit.add_option("--weights", description.weights, "Case weights, used without rescaling")
      ->type_name("COLUMN")
      ->group("Model");

  Options& options = arguments.options;
  fit.add_option("--solver", options.solver, "auto (default), em or lbfgs")->type_name("NAME")->group("Search");
  add_number(fit, "--starts", options.starts, "Default: as many as suit the data")->group("Search");
  add_number(fit, "--seed", options.seed, "For the starts and the subsample. Default: 1")->group("Search");
  add_number(fit, "--max-iterations", options.max_iterations, "For each start. Default: 2000")->group("Search");
  add_number(fit, "--tolerance", options.tolerance, "Log-likelihood that may be left to gain. Default: 1e-8")
      ->group("Search");
  fit.add_flag("--standard-errors", options.standard_errors, "Compute them also past 2,000 parameters")
      ->group("Search");
  add_resources(fit, options);
  fit.add_option("--precision", options.precision, "double (default) or single")->type_name("NAME")->group("Resources");
  return fit;
}

std::vector<std::string> split_list(const std::string& list) {
  std::vector<std::string> words = CLI::detail::split(list, ',');
  for (std::string& word : words) {
    CLI::detail::trim(word);
  }
  return words;
}

/// --family and --param belong to the latest --formula; before any, to the first.
std::vector<Response> responses_of(const CLI::App& fit) {
  std::vector<Response> responses(1);
  std::map<std::string, std::size_t> seen;
  bool has_family = false;
  for (const CLI::Option* option : fit.parse_order()) {
    const std::string name = option->get_name();
    const std::size_t index = seen[name]++;
    if (name == "--formula") {
      has_family = has_family && index == 0;
      responses.resize(index + 1);
      responses.back().formula = option->results()[index];
    } else if (name == "--param") {
      responses.back().params.push_back(option->results()[index]);
    } else if (name == "--family" && std::exchange(has_family, true)) {
      throw InputError("--family stands twice for one --formula; for a family each, write --family normal,laplace");
    } else if (name == "--family") {
      responses.back().families = split_list(option->results()[index]);
    }
  }
  if (seen["--formula"] == 0) {
    throw InputError("fit needs a --formula, such as --formula 'y ~ x'");
  }
  return responses;
}

/// Names the first word that nothing took, and the option or command closest to it.
void refuse_extras(const CLI::App& app, const CLI::App& command) {
  const std::vector<std::string> extras = app.remaining(true);
  if (extras.empty()) {
    return;
  }
  std::vector<std::string> known;
  for (const CLI::Option* option : command.get_options()) {
    known.push_back(option->get_name());
  }
  for (const CLI::App* subcommand : command.get_subcommands({})) {
    known.push_back(subcommand->get_name());
  }
  const std::string& word = extras.front();
  const std::string kind = word.size() > 1 && word[0] == '-' ? "unknown option"
                           : &app == &command                ? "unknown command"
                                                             : "unexpected argument";
  const std::string hint = did_you_mean(word.substr(0, word.find('=')), known);
  throw InputError(kind + " '" + word + "'" +
                   (!hint.empty()                   ? hint
                    : kind == "unexpected argument" ? "; a formula needs quotes around it"
                                                    : "; see cumix --help"));
}

}  // namespace

std::optional<Arguments> parse_arguments(int count, const char* const* words) {
  Arguments arguments;
  CLI::App app("cumix fits finite mixtures of regressions and experts, on the CPU or an NVIDIA GPU.", "cumix");
  app.allow_extras()->require_subcommand(0, 1);
  app.get_formatter()->column_width(30);
  app.set_version_flag("--version", "cumix " + std::string(version()));
  CLI::App& fit = add_fit(app, arguments);

  CLI::App& predict = *app.add_subcommand("predict", "Print a model's predictions as CSV, one line for each row");
  predict.footer(predict_outputs);
  predict.add_option("MODEL", arguments.model, "A file that cumix fit -o wrote")->type_name("")->required();
  predict.add_option("DATA", arguments.data, "A CSV file with a header, or - for standard input")
      ->type_name("")
      ->required();
  predict
      .add_option_function<std::string>(
          "--what", [&](const std::string& list) { arguments.what = split_list(list); },
          "A list with commas. Default: mean")
      ->type_name("LIST");
  add_resources(predict, arguments.options);

  CLI::App& summary = *app.add_subcommand("summary", "Print the summary of a saved model");
  summary.add_option("MODEL", arguments.model, "A file that cumix fit -o wrote")->type_name("")->required();
  summary.add_flag("--json", arguments.json, "Print it as JSON");

  app.add_subcommand("devices", "List the devices that cumix can use here");
  app.footer(
      "cumix COMMAND --help describes a command.\n"
      "Exit status: 0 for success, 2 for bad input or usage, 3 if no valid fit exists, 1 for anything else.");
  try {
    app.parse(count, words);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw InputError(std::string(error.what()) + "; see cumix " + (count > 1 ? std::string(words[1]) + " " : "") +
                     "--help");
  }
  refuse_extras(app, app.get_subcommands().empty() ? app : *app.get_subcommands().front());
  if (app.get_subcommands().empty()) {
    throw InputError("give a command: fit, predict, summary or devices; see cumix --help");
  }
  arguments.command = fit ? Command::fit : predict ? Command::predict : summary ? Command::summary : Command::devices;
  if (fit) {
    arguments.description.responses = responses_of(fit);
  }
  return arguments;
}

}  // namespace cumix::cli
