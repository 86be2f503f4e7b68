#include <cstdio>
#include <iostream>
#include <new>

#include "cumix/cumix.hpp"
#include "host/cli/arguments.hpp"
#include "host/cli/progress_bar.hpp"
#include "host/model/atomic_file.hpp"
#include "host/model/model_file.hpp"
#include "host/report/grid.hpp"
#include "host/report/text.hpp"

namespace cumix::cli {
namespace {

/// Lines stay lines; any other control character in a name or a cell is escaped.
void say(std::string_view label, std::string_view message) {
  std::cerr << "cumix: " << label;
  for (std::size_t end = 0; end != std::string_view::npos; message.remove_prefix(end + 1)) {
    end = message.find('\n');
    std::cerr << printable(message.substr(0, end)) << '\n';
  }
}

void warn(const std::vector<std::string>& warnings) {
  for (const std::string& warning : warnings) {
    say("warning: ", warning);
  }
}

void print_summary(const Model& model, bool json) { std::cout << (json ? model.summary_json() : model.summary_text()); }

Model fit_with_progress(const Arguments& arguments) {
  ProgressBar bar;
  Options options = arguments.settings.options;
  options.progress = [&](const Progress& progress) {
    bar.show(progress);
    return true;
  };
  return fit(Data::from_csv(arguments.data), arguments.settings.description, options);
}

/// Checks where the model is to go before the work of making it.
void make_model(const Arguments& arguments, const std::function<Model()>& make) {
  if (arguments.model == "-") {
    throw InputError("-o needs a file; standard output has the summary");
  }
  if (!arguments.model.empty()) {
    std::error_code ignored;
    for (const std::string& data : {arguments.data, arguments.settings.validation_path}) {
      if (std::filesystem::equivalent(arguments.model, data == "-" ? "/dev/stdin" : data, ignored)) {
        throw InputError("-o " + arguments.model + " would overwrite the data; choose another name for the model");
      }
    }
    check_writable(arguments.model);
  }
  const Model model = make();
  if (!arguments.model.empty()) {
    model.save(arguments.model);
  }
  print_summary(model, arguments.json);
  if (arguments.json) {
    warn(model.summary().warnings);
  }
}

template <class Result>
void print_table(const Result& result, int threads) {
  warn(result.warnings);
  result.write_csv(std::cout, threads);
}

void run(const Arguments& arguments) {
  const Options& options = arguments.settings.options;
  const Data data = Data::from_csv(arguments.data);
  const Data* const data_if_any = arguments.data.empty() ? nullptr : &data;
  switch (arguments.command) {
    case Command::fit:
      make_model(arguments, [&] { return fit_with_progress(arguments); });
      break;
    case Command::define:
      make_model(arguments, [&] { return define(arguments.settings.description, arguments.equations, data_if_any); });
      break;
    case Command::predict:
      print_table(Model::load(arguments.model).predict(data, arguments.what, options, options.seed), options.threads);
      break;
    case Command::simulate:
      print_table(Model::load(arguments.model).simulate(data_if_any, arguments.rows, options.seed, options),
                  options.threads);
      break;
    case Command::divergence:
      print_table(Model::load(arguments.model).divergences(data_if_any, options.seed, options), 1);
      break;
    case Command::summary:
      if (arguments.covariance) {
        print_table(Model::load(arguments.model).covariance_table(), 1);
      } else if (arguments.effects) {
        print_table(Model::load(arguments.model).effects_table(), 1);
      } else {
        print_summary(Model::load(arguments.model), arguments.json);
      }
      break;
    case Command::test: {
      const WaldTest test = Model::load(arguments.model).test(arguments.equations);
      std::cout << (arguments.json ? wald_json(test) : wald_text(test));
      break;
    }
    case Command::devices:
      for (const DeviceInfo& device : devices()) {
        std::cout << device.name << '\t' << (device.available ? "" : "not available: ") << device.details << '\n';
      }
      break;
  }
  if (!std::cout.flush()) {
    throw Error("cannot write to standard output");
  }
}

int fail(int status, std::string_view message) {
  say("", message);
  return status;
}

}  // namespace
}  // namespace cumix::cli

int main(int count, char** words) {
  using cumix::cli::fail;
  try {
    if (const auto arguments = cumix::cli::parse_arguments(count, words)) {
      cumix::cli::run(*arguments);
    }
    return 0;
  } catch (const cumix::InputError& error) {
    return fail(2, error.what());
  } catch (const cumix::NoFitError& error) {
    return fail(3, error.what());
  } catch (const std::bad_alloc&) {
    return fail(1, "out of memory; --precision single halves what the rows take");
  } catch (const std::exception& error) {
    return fail(1, error.what());
  }
}
