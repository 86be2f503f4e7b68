#include <cstdio>
#include <iostream>
#include <new>

#include "cumix/cumix.hpp"
#include "host/cli/arguments.hpp"
#include "host/cli/job.hpp"
#include "host/cli/progress_bar.hpp"
#include "host/model/atomic_file.hpp"
#include "host/model/model_file.hpp"
#include "host/report/grid.hpp"
#include "host/report/text.hpp"
#include "kernels/cluster/ranks.hpp"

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

Model fit_with_progress(const Arguments& arguments, const Data& data, const Transport* job) {
  ProgressBar bar;
  Options options = arguments.settings.options;
  options.communicator = job != nullptr ? job->communicator : nullptr;
  options.progress = [&](const Progress& progress) {
    // While the rows are loaded there is nothing to keep, and a signal ends the process at once.
    if (!options.checkpoint.empty() && progress.fraction >= 0.1) {
      note_signals();
    }
    if (was_signalled()) {
      throw Cancelled("stopped by a signal; the same command goes on from " + options.checkpoint.string());
    }
    if (job == nullptr || job->rank == 0) {
      bar.show(progress);
    }
    return true;
  };
  return fit(data, arguments.settings.description, options);
}

void check_output(const Arguments& arguments) {
  if (arguments.output == "-") {
    throw InputError("-o needs a file; standard output has the summary");
  }
  if (arguments.output.empty()) {
    return;
  }
  std::vector<std::string> inputs = arguments.data;
  inputs.insert(inputs.end(), {arguments.settings.validation_path, arguments.model});
  for (const std::string& input : inputs) {
    if (std::error_code ignored;
        std::filesystem::equivalent(arguments.output, input == "-" ? "/dev/stdin" : input, ignored)) {
      throw InputError("-o " + arguments.output + " would overwrite the " +
                       (input == arguments.model ? "model" : "data") + "; choose another name");
    }
  }
  if (const std::filesystem::path& checkpoint = arguments.settings.options.checkpoint;
      !checkpoint.empty() && std::filesystem::weakly_canonical(std::filesystem::absolute(checkpoint)) ==
                                 std::filesystem::weakly_canonical(std::filesystem::absolute(arguments.output))) {
    throw InputError("-o and --checkpoint name the same file; give each its own");
  }
  check_writable(arguments.output);
}

/// Checks where the model is to go before the work of making it. Only the first rank writes.
void make_model(const Arguments& arguments, Ranks ranks, const std::function<Model()>& make) {
  ranks.together([&] {
    if (ranks.rank() == 0) {
      check_output(arguments);
    }
  });
  const Model model = make();
  if (ranks.rank() > 0) {
    return;
  }
  if (!arguments.output.empty()) {
    model.save(arguments.output);
  }
  print_summary(model, arguments.json);
  if (arguments.json) {
    warn(model.summary().warnings);
  }
}

void write_report(const Arguments& arguments, const Data* data) {
  if (arguments.output != "-") {
    check_output(arguments);
  }
  const Options& options = arguments.settings.options;
  const Model model = Model::load(arguments.model);
  const std::string page = model.report(model.figures(data, arguments.along, options, options.seed));
  if (arguments.output == "-") {
    std::cout << page;
  } else {
    write_atomically(arguments.output, page);
  }
}

template <class Result>
void print_table(const Result& result, int threads) {
  warn(result.warnings);
  result.write_csv(std::cout, threads);
}

void run(const Arguments& arguments, const std::shared_ptr<Transport>& job) {
  const Options& options = arguments.settings.options;
  const Data data = arguments.data.empty() ? Data() : Data::from_files({arguments.data.begin(), arguments.data.end()});
  const Data* const data_if_any = arguments.data.empty() ? nullptr : &data;
  switch (arguments.command) {
    case Command::fit:
      make_model(arguments, Ranks(job), [&] { return fit_with_progress(arguments, data, job.get()); });
      break;
    case Command::define:
      make_model(arguments, Ranks(),
                 [&] { return define(arguments.settings.description, arguments.equations, data_if_any); });
      break;
    case Command::predict:
      warn(Model::load(arguments.model).predict_csv(data, std::cout, arguments.what, options, options.seed));
      break;
    case Command::simulate:
      print_table(Model::load(arguments.model).simulate(data_if_any, arguments.rows, options.seed, options),
                  options.threads);
      break;
    case Command::divergence:
      print_table(Model::load(arguments.model).divergences(data_if_any, options.seed, options), 1);
      break;
    case Command::report:
      write_report(arguments, data_if_any);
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

}  // namespace
}  // namespace cumix::cli

int main(int count, char** words) {
  std::shared_ptr<cumix::Transport> job;
  // Every rank has the same error, unless it comes from writing, which only the first does.
  const auto fail = [&](int status, std::string_view message) {
    if (!job || job->rank == 0) {
      cumix::cli::say("", message);
    }
    return status;
  };
  try {
    job = count > 1 && std::string_view(words[1]) == "fit" ? cumix::cli::join_job() : nullptr;
    if (const auto arguments = cumix::cli::parse_arguments(count, words)) {
      cumix::cli::run(*arguments, job);
    }
    return 0;
  } catch (const cumix::InputError& error) {
    return fail(2, error.what());
  } catch (const cumix::NoFitError& error) {
    return fail(3, error.what());
  } catch (const std::bad_alloc&) {
    return fail(1, "out of memory; with a lower --memory-limit, more of the rows go to scratch files");
  } catch (const std::exception& error) {
    return fail(1, error.what());
  }
}
