// The C++ side of python_calls.py. It reads a column-major matrix of doubles, with y first, and then for each word on
// standard input (fit, predict or gradient) makes that call and prints its seconds and its result.
//
//     call_bench FILE ROWS COLUMNS

#include <chrono>
#include <cstdio>
#include <fstream>
#include <iostream>

#include "bench/program.hpp"
#include "cumix/cumix.hpp"

namespace {

void serve(const std::vector<std::string>& words) {
  const std::int64_t rows = std::stoll(words.at(2));
  const int columns = std::stoi(words.at(3));
  std::vector<double> cells(rows * columns);
  std::ifstream(words[1], std::ios::binary).read(reinterpret_cast<char*>(cells.data()), std::ssize(cells) * 8);
  std::vector<std::string> names{"y"};
  for (int j = 1; j < columns; ++j) {
    names.push_back("x" + std::to_string(j));
  }
  const cumix::Data data = cumix::Data().add_array(names, cumix::Array::column_major(cells.data(), rows, columns));
  const cumix::Description description{.responses = {{"y ~ ."}}, .k = 3, .gate = "~ ."};
  const cumix::Model model = cumix::fit(data, description);
  const cumix::Objective objective(data, description);
  const std::vector<double> theta(objective.size(), 0.1);
  std::vector<double> gradient(theta.size());
  for (std::string call; std::cin >> call;) {
    const auto start = std::chrono::steady_clock::now();
    const double result = call == "fit"       ? cumix::fit(data, description).summary().loglik
                          : call == "predict" ? model.predict(data).values[0]
                                              : objective.value_and_gradient(theta, gradient);
    std::printf("%.6f %.17g\n", std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count(),
                result);
    std::fflush(stdout);
  }
}

}  // namespace

int main(int count, char** words) { return cumix::run_program(serve, count, words); }
