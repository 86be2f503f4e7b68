// Times one log-likelihood-and-gradient pass of a LinearMixture, for passes.py. Prints JSON.
//
//     pass_bench FILE COLUMNS K COPIES PRECISION DEVICE SECONDS

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "bench/linear_mixture.hpp"
#include "bench/timing.hpp"

namespace cumix {
namespace {

void run(const std::vector<std::string>& words) {
  const LinearMixture model(words.at(1), std::stoi(words.at(2)), std::stoi(words.at(3)), std::stoi(words.at(4)),
                            {.device = words.at(6), .precision = words.at(5)});
  const auto pass = model.engine->prepare(plan_sums(model.layout, {}));

  std::vector<double> sums(pass->plan().sums.size);
  const double seconds = median_seconds(std::stod(words.at(7)), [&] { pass->sum({model.coefficients}, sums); });
  fmt::print("{{\"seconds\": {}, \"loglik\": {}, \"gradient\": [{}]}}\n", seconds, sums[0],
             fmt::join(std::span(sums).subspan(SumIndex::gradient), ", "));
}

}  // namespace
}  // namespace cumix

int main(int count, char** words) {
  try {
    cumix::run({words, words + count});
    return 0;
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    return 1;
  }
}
