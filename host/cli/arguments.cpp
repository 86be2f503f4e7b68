#include "host/cli/arguments.hpp"

#include <CLI/CLI.hpp>
#include <map>

#include <ranges>
#include "cumix/cumix.hpp"
#include "host/cli/family_help.hpp"
#include "host/table/suggest.hpp"

namespace cumix::cli {
namespace {

constexpr const char* fit_examples = R"(Examples:
  cumix fit patent.csv --formula 'Patents ~ lgRD' --family poisson --gate '~ RDS' -k 3 -o model.json
  cumix fit data.csv --formula 'y ~ x + factor(site)' --param 'sigma ~ x' -k 2:5 --json
  cumix fit visits.csv --formula 'n ~ age + shared(treated)' --family poisson --group patient --errors sandwich

)";

constexpr const char* formula_help = R"(
Formulas use R's notation: + - * : / ^ . 0 1, I(), log, exp, sqrt, abs, sin, cos, factor, scale,
poly, offset and `quoted names`. Text columns are factors. shared(x) is equal across components.

Penalised terms, whose strength is chosen for you unless you give lambda= or, for the first two, df=:
  s(x), te(x, z), ti(x, z)     P-splines, with k=, by=, bs="cp" for cyclic, range= and m=
  kernel(x)                    a local linear curve; takes bandwidth= or neighbours=
  ri(g)                        random intercepts; with by=x, random slopes
  lasso(a, b), group_lasso(f, g), ridge(.))";

constexpr const char* predict_outputs = R"(What can be predicted:
  mean, sd, mode               of the mixture
  quantile:0.05, interval:0.9  a quantile; a central prediction interval
  gate                         the mixing weights: gate[1], gate[2], ...
  parameters                   each component's, on their natural scale: mu[1], sigma[1], ...
  component_mean, component_sd
With the response in the data:
  log_density, cdf, crps
  residual                     the quantile residual, randomised for counts
  posterior, cluster           the probability of each component; the most probable one
  group_log_density            that of the row's whole group

Example:
  cumix predict model.json new.csv --what mean,interval:0.9 > predictions.csv)";

constexpr const char* test_examples =
    R"(A coefficient is named PARAMETER[COMPONENT]:TERM, as its label in cumix summary --json.
Several hypotheses are tested jointly.

Examples:
  cumix test model.json 'mu[1]:x = mu[2]:x = mu[3]:x'
  cumix test model.json 'logit[2]:w = 0' '2 * mu[1]:x - mu[shared]:z = 1')";

constexpr const char* define_example = R"(Coefficients are on the link scale, and 0 unless they are set.

Example:
  cumix define --formula 'y ~ x' -k 2 --set 'mu[1]:x = 2' --set 'mu[2]:(Intercept) = 5' -o truth.json)";

constexpr const char* data_help =
    "CSV with a header, also in gzip; .npy, .parquet or .arrow; or - for standard input. Several files make one table";

std::string option_name(const Setting& setting) {
  return "--" + std::string(setting.name == "k" ? "components" : setting.name);
}

/// Their values are read afterwards, in the order of the command line.
void add_settings(CLI::App& app, Setting::Use use) {
  for (const Setting& setting : all_settings()) {
    if ((setting.uses & use) == 0) {
      continue;
    }
    const std::string names = (setting.name == "k" ? "-k," : "") + option_name(setting);
    const std::string help(setting.help);
    CLI::Option* const option =
        setting.kind == Setting::Kind::flag ? app.add_flag(names, help) : app.add_option(names, help);
    option->type_name(std::string(setting.value_name))->group(std::string(setting.heading));
    if (setting.kind == Setting::Kind::repeated || setting.of_response) {
      option->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
    }
  }
}

void read_settings(const CLI::App& app, Settings& settings) {
  std::map<const CLI::Option*, std::size_t> seen;
  for (const CLI::Option* option : app.parse_order()) {
    const std::size_t index = seen[option]++;
    if (const auto setting = std::ranges::find(all_settings(), option->get_name(), option_name);
        setting != all_settings().end()) {
      settings.set(setting->name, index < option->results().size() ? option->results()[index] : "");
    }
  }
  if (app.get_option_no_throw("--formula") != nullptr && app.count("--formula") == 0) {
    throw InputError(app.get_name() + " needs a --formula, such as --formula 'y ~ x'");
  }
}

/// An option that only the command has.
void add_own(CLI::App& app, const std::string& names, const std::string& type,
             const std::function<void(const std::string&)>& read, const std::string& help) {
  app.add_option_function<std::string>(names, read, help)->type_name(type)->group("Options");
}

void add_output(CLI::App& app, Arguments& arguments, const char* type = "MODEL",
                const char* help = "Save the model to this file") {
  const auto read = [&arguments](const std::string& path) {
    if (path.empty()) {
      throw InputError("-o is empty");
    }
    arguments.output = path;
  };
  add_own(app, "-o,--output", type, read, help);
}

CLI::App& add_command(CLI::App& app, Arguments& arguments, Command command, const char* name, const char* help) {
  CLI::App& added = *app.add_subcommand(name, help);
  added.callback([&arguments, command] { arguments.command = command; });
  if (command != Command::fit && command != Command::define && command != Command::devices) {
    added.add_option("MODEL", arguments.model, "A file that cumix fit -o or cumix define wrote")
        ->type_name("")
        ->required();
  }
  return added;
}

void add_commands(CLI::App& app, Arguments& arguments) {
  CLI::App& fit = add_command(app, arguments, Command::fit, "fit", "Fit a model to data, and print its summary");
  fit.footer(fit_examples + family_help() + formula_help);
  fit.add_option("DATA", arguments.data, data_help)->type_name("")->required();
  add_output(fit, arguments);
  fit.add_flag("--json", arguments.json, "Print the summary as JSON");
  add_settings(fit, Setting::fit);

  CLI::App& predict = add_command(app, arguments, Command::predict, "predict",
                                  "Print a model's predictions as CSV, one line for each row");
  predict.footer(predict_outputs);
  predict.add_option("DATA", arguments.data, data_help)->type_name("")->required();
  add_own(
      predict, "--what", "LIST", [&](const std::string& list) { arguments.what = split_list(list); },
      "A list with commas. Default: mean");
  add_settings(predict, Setting::predict);

  CLI::App& summary = add_command(app, arguments, Command::summary, "summary", "Print the summary of a saved model");
  CLI::Option* const json = summary.add_flag("--json", arguments.json, "Print it as JSON");
  CLI::Option* const vcov =
      summary.add_flag("--vcov", arguments.covariance, "Print the coefficients' covariance matrix as CSV instead");
  vcov->excludes(json);
  summary.add_flag("--effects", arguments.effects, "Print the smooths and random effects, with bands, as CSV instead")
      ->excludes(json, vcov);

  CLI::App& test =
      add_command(app, arguments, Command::test, "test", "Wald test of linear hypotheses about the coefficients");
  test.footer(test_examples);
  test.add_option("HYPOTHESIS", arguments.equations, "Equations, such as 'mu[1]:x = mu[2]:x'")
      ->type_name("")
      ->required();
  test.add_flag("--json", arguments.json, "Print the result as JSON");

  CLI::App& simulate =
      add_command(app, arguments, Command::simulate, "simulate", "Draw responses from a model, and print them as CSV");
  simulate.add_option("DATA", arguments.data, "Covariates, if the model has any")->type_name("");
  add_own(
      simulate, "-n,--rows", "N",
      [&](const std::string& text) { arguments.rows = read_number<std::int64_t>("-n", text); },
      "Default: one for each row of DATA, which is otherwise reused in turn");
  add_settings(simulate, Setting::predict);

  CLI::App& divergence = add_command(app, arguments, Command::divergence, "divergence",
                                     "Print each component's entropy, and its KL divergence to each, as CSV");
  divergence.add_option("DATA", arguments.data, "Covariates to average over, if the components have any")
      ->type_name("");
  add_settings(divergence, Setting::predict);

  CLI::App& report =
      add_command(app, arguments, Command::report, "report", "Write one HTML page with figures and the summary");
  report.add_option("DATA", arguments.data, "Rows to show and to check the model on")->type_name("");
  add_output(report, arguments, "PAGE", "The file to write, or - for standard output. Needed");
  report.get_option("--output")->required();
  report
      .add_option("--along", arguments.along,
                  "A covariate to draw curves along; repeat it for more. Default: the first four")
      ->type_name("COLUMN")
      ->allow_extra_args(false);
  add_settings(report, Setting::predict);

  CLI::App& define = add_command(app, arguments, Command::define, "define", "Make a model from given coefficients");
  define.footer(define_example);
  define.add_option("DATA", arguments.data, "Covariates; needed for factors, poly and scale")->type_name("");
  add_output(define, arguments);
  define.add_option("--set", arguments.equations, "A coefficient's value; repeat it for each")
      ->type_name("'mu[1]:x = 2'")
      ->allow_extra_args(false);
  define.add_flag("--json", arguments.json, "Print the model as JSON");
  add_settings(define, Setting::define);

  add_command(app, arguments, Command::devices, "devices", "List the devices that cumix can use here");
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
  add_commands(app, arguments);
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
    throw InputError("give a command, such as fit; see cumix --help");
  }
  // A formula without its quotes falls apart into words, which would pass for more files.
  for (const std::string& path : arguments.data | std::views::drop(1)) {
    if (std::error_code ignored; path != "-" && !std::filesystem::exists(path, ignored)) {
      throw InputError("unexpected argument '" + path +
                       "': there is no such file, and a formula needs quotes around it");
    }
  }
  read_settings(*app.get_subcommands().front(), arguments.settings);
  return arguments;
}

}  // namespace cumix::cli
