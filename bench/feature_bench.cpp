// The C++ side of features.py, which has the protocol. FILE holds the columns as doubles, one after the other.
//
//     feature_bench WORK ARGUMENT FILE CSV MODEL NAME,NAME,... [OPTION VALUE]...

#include <fmt/format.h>

#include <chrono>
#include <cmath>
#include <fstream>

#include "bench/program.hpp"
#include "cumix/cumix.hpp"
#include "host/api/settings.hpp"
#include "host/table/read.hpp"
#include "kernels/parallel.hpp"

namespace cumix {
namespace {

/// Each returns a log-likelihood if it has one.
std::function<double()> work_of(const std::vector<std::string>& words, const Data& data, const Settings& settings) {
  const std::string& work = words[1];
  if (work == "fit") {
    return [&] { return fit(data, settings.description, settings.options).summary().loglik; };
  }
  if (work == "design") {
    return [&] { return Objective(data, settings.description).size() * NAN; };
  }
  if (work == "read") {
    return [paths = std::vector<std::filesystem::path>{words[4]}] {
      return static_cast<double>(read_table(paths, {.threads = available_threads()}).rows()) * NAN;
    };
  }
  return [&, model = Model::load(words[5])] {
    const std::size_t size = work == "predict"    ? model.predict(data, split_list(words[2])).values.size()
                             : work == "simulate" ? model.simulate(&data).columns.size()
                                                  : model.report(model.figures(&data)).size();
    return static_cast<double>(size) * NAN;
  };
}

void run(const std::vector<std::string>& words) {
  const std::vector<std::string> names = split_list(words.at(6));
  std::vector<double> cells(std::filesystem::file_size(words[3]) / sizeof(double));
  std::ifstream(words[3], std::ios::binary).read(reinterpret_cast<char*>(cells.data()), std::ssize(cells) * 8);
  const Data data = Data().add_array(
      names, Array::column_major(cells.data(), std::ssize(cells) / std::ssize(names), static_cast<int>(names.size())));
  Settings settings;
  for (std::size_t i = 7; i < words.size(); i += 2) {
    settings.set(words[i], words.at(i + 1));
  }
  const std::function<double()> work = work_of(words, data, settings);
  fmt::print("ready\n");
  while (std::fflush(stdout) == 0) {
    const auto start = std::chrono::steady_clock::now();
    const double loglik = work();
    fmt::print("{} {}\n", std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count(), loglik);
  }
}

}  // namespace
}  // namespace cumix

int main(int count, char** words) { return cumix::run_program(cumix::run, count, words); }
