// Times whole default fits through the C++ API, from rows in memory to the standard errors, on each device in turn. The
// rows come from K normal regressions with a gate, all linear in every column. The first fit on a GPU pays for starting
// CUDA, as a command does. Fails unless the log-likelihoods agree.
//
//     fit_bench ROWS COLUMNS K PRECISION DEVICE...
//
// A device is `cuda`, or a number of the CPU's threads, of which 0 is all.

#include <fmt/format.h>

#include <chrono>
#include <cmath>

#include "cumix/cumix.hpp"
#include "kernels/cpu/engine.hpp"
#include "kernels/math/random.hpp"
#include "kernels/math/samplers.hpp"
#include "kernels/parallel.hpp"

namespace cumix {
namespace {

Data simulate(Row rows, int columns, int components) {
  const auto stream = [](std::uint64_t seed) {
    return [key = RandomKey{seed}, index = std::uint64_t{0}] mutable { return key.uniform(index++); };
  };
  std::vector<double> slopes(2UZ * components * columns);
  auto shared = stream(rows);
  std::ranges::generate(slopes, [&] { return draw_normal(shared) / std::sqrt(columns); });

  std::vector cells(columns + 1, std::vector<double>(rows));
  const auto draw_row = [&](Row row) {
    auto uniform = stream(row);
    for (int j = 0; j < columns; ++j) {
      cells[j][row] = 4 * uniform() - 2;
    }
    double best = -HUGE_VAL;
    for (int k = 0; k < components; ++k) {
      double logit = -std::log(-std::log(uniform()));
      double y = 2 * k + (0.5 + 1.0 * k / components) * draw_normal(uniform);
      for (int j = 0; j < columns; ++j) {
        logit += 0.6 * slopes[2 * k * columns + j] * cells[j][row];
        y += 3 * slopes[(2 * k + 1) * columns + j] * cells[j][row];
      }
      cells[columns][row] = logit > best ? y : cells[columns][row];
      best = std::fmax(best, logit);
    }
  };
  constexpr Row block = 4096;
  for_each_index(divide_up(rows, block), 1e6, available_threads(), [&](Row index) {
    for (Row row = index * block; row < std::min(rows, (index + 1) * block); ++row) {
      draw_row(row);
    }
  });
  Data data;
  for (int j = 0; j <= columns; ++j) {
    data.add_numbers(j < columns ? fmt::format("x{}", j + 1) : "y", std::move(cells[j]));
  }
  return data;
}

bool run(const std::vector<std::string>& words) {
  const Description description{.responses = {{"y ~ ."}}, .k = std::stoi(words.at(3)), .gate = "~ ."};
  const std::string& precision = words.at(4);
  const Data data = simulate(std::stoll(words[1]), std::stoi(words[2]), description.k);
  fmt::print("{:>9} rows {:>3} columns K={:<2} {}:", words[1], words[2], words[3], precision);
  std::vector<double> logliks;
  for (const std::string& device : std::span(words).subspan(5)) {
    const Resources resources =
        device == "cuda" ? Resources{device, 0, precision} : Resources{"cpu", std::stoi(device), precision};
    const auto start = std::chrono::steady_clock::now();
    logliks.push_back(fit(data, description, {resources}).summary().loglik);
    const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
    const int threads = resources.threads > 0 ? resources.threads : available_threads();
    fmt::print("  {} {:.2f} s", device == "cuda" ? device : fmt::format("{} threads", threads), seconds.count());
  }
  double gap = 0;
  for (const double loglik : logliks) {
    gap = std::fmax(gap, std::fabs(loglik / logliks.front() - 1));
  }
  const bool agree = gap < (precision == "single" ? 1e-6 : 1e-10);
  fmt::print("  | results {} {:.0e}\n", agree ? "agree to" : "DIFFER by", gap);
  return agree;
}

}  // namespace
}  // namespace cumix

int main(int count, char** words) {
  try {
    return cumix::run({words, words + count}) ? 0 : 1;
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    return 1;
  }
}
