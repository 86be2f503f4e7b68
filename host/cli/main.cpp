#include <cstdio>
#include <iostream>
#include <new>

#include "cumix/cumix.hpp"
#include "host/cli/arguments.hpp"
#include "host/cli/progress_bar.hpp"
#include "host/model/atomic_file.hpp"
#include "host/report/grid.hpp"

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

void run_fit(const Arguments& arguments) {
  if (!arguments.model.empty()) {
    std::error_code ignored;
    if (std::filesystem::equivalent(arguments.model, arguments.data == "-" ? "/dev/stdin" : arguments.data, ignored)) {
      throw InputError("-o " + arguments.model + " would overwrite the data; choose another name for the model");
    }
    check_writable(arguments.model);
  }
  const Model model = [&] {
    ProgressBar bar;
    Options options = arguments.options;
    options.progress = [&](const Progress& progress) { bar.show(progress); };
    return fit(Data::from_csv(arguments.data), arguments.description, options);
  }();
  if (!arguments.model.empty()) {
    model.save(arguments.model);
  }
  print_summary(model, arguments.json);
  if (arguments.json) {
    warn(model.summary().warnings);
  }
}

void run(const Arguments& arguments) {
  switch (arguments.command) {
    case Command::fit:
      run_fit(arguments);
      break;
    case Command::predict: {
      const Predictions predictions =
          Model::load(arguments.model).predict(Data::from_csv(arguments.data), arguments.what, arguments.options);
      warn(predictions.warnings);
      predictions.write_csv(std::cout, arguments.options.threads);
      break;
    }
    case Command::summary:
      print_summary(Model::load(arguments.model), arguments.json);
      break;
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
