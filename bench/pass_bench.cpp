// Times one log-likelihood-and-gradient pass of a LinearMixture, for passes.py. Prints JSON.
//
//     pass_bench FILE COLUMNS K COPIES PRECISION CURVATURE DEVICE SECONDS FAMILY
//
// CURVATURE is none, scoring or observed. For scoring it also prints the lower triangle of each predictor's block.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

#include "bench/linear_mixture.hpp"
#include "bench/program.hpp"
#include "bench/timing.hpp"

namespace cumix {
namespace {

void run(const std::vector<std::string>& words) {
  const LinearMixture model(words.at(1), std::stoi(words.at(2)), std::stoi(words.at(3)), std::stoi(words.at(4)),
                            {.device = words.at(7), .precision = words.at(5)}, find_family(words.at(9)));
  const std::map<std::string, Curvature> kinds{
      {"none", Curvature::none}, {"scoring", Curvature::scoring}, {"observed", Curvature::observed}};
  const Curvature curvature = kinds.at(words.at(6));
  const auto pass = model.engine->prepare(plan_sums(model.layout, {curvature}));

  std::vector<double> sums(pass->plan().sums.size);
  const double seconds = median_seconds(std::stod(words.at(8)), [&] { pass->sum({model.coefficients}, sums); });
  std::vector<double> blocks;
  if (curvature == Curvature::scoring) {
    const int size = triangle_index(std::stoi(words.at(2)) + 1, 0);
    for (const CurvatureBlock& block : pass->plan().sums.curvature) {
      blocks.append_range(std::span(sums).subspan(block.offset, size));
    }
  }
  fmt::print("{{\"seconds\": {}, \"loglik\": {}, \"gradient\": [{}], \"blocks\": [{}]}}\n", seconds, sums[0],
             fmt::join(std::span(sums).subspan(SumIndex::gradient, model.layout.coefficients), ", "),
             fmt::join(blocks, ", "));
}

}  // namespace
}  // namespace cumix

int main(int count, char** words) { return cumix::run_program(cumix::run, count, words); }
