// Times one RMSprop epoch of a LinearMixture in single precision, for epochs.py: its shuffle and steps alone, and with
// the loss of all rows that a fit computes after them. Prints JSON, with the coefficients and the log-likelihood after
// the first epoch, and writes the order of that epoch's rows to ORDER as 64-bit integers.
//
//     epoch_bench FILE ORDER COLUMNS K BATCH RATE DEVICE SECONDS

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "bench/linear_mixture.hpp"
#include "bench/program.hpp"
#include "bench/timing.hpp"
#include "host/solvers/solver.hpp"
#include "kernels/training/trainer.hpp"

namespace cumix {
namespace {

void write_order(const Shuffle& shuffle, Row rows, const std::filesystem::path& path) {
  std::ofstream file(path, std::ios::binary);
  for (Row position = 0; position < rows; ++position) {
    const Row row = shuffle[position];
    file.write(reinterpret_cast<const char*>(&row), sizeof(row));
  }
}

void run(const std::vector<std::string>& words) {
  const LinearMixture model(words.at(1), std::stoi(words.at(3)), std::stoi(words.at(4)), 1,
                            {.device = words.at(7), .precision = "single"});
  const Engine& engine = *model.engine;
  std::vector<int> free(model.layout.coefficients);
  std::iota(free.begin(), free.end(), 0);
  free.erase(free.begin() + model.layout.predictors[model.layout.first_logit()].first_coefficient);
  const SparseMap to_theta = selection(model.layout.coefficients, free);
  TrainingRequest request{.layout = model.layout,
                          .map = to_theta.transposed(),
                          .total_weight = static_cast<double>(engine.rows()),
                          .batch_rows = std::stoi(words.at(5)),
                          .optimiser = Solver({.solver = "rmsprop"}).mini_batch->optimiser};
  const RandomKey first_key{1, Purpose::batches};
  write_order(Shuffle(first_key, engine.rows()), engine.rows(), words.at(2));

  Standing first;
  const auto time_epoch = [&] {
    const double rate = std::stod(words.at(6));
    const std::unique_ptr<Trainer> trainer = engine.train(request);
    trainer->start(to_theta(model.coefficients));
    RandomKey key = first_key;
    first = trainer->epoch(key, rate);
    return median_seconds(std::stod(words.at(8)), [&] {
      ++key.stream;
      trainer->epoch(key, rate);
    });
  };
  const double steps = time_epoch();
  request.watched = {&engine};
  const double with_loss = time_epoch();
  fmt::print("{{\"steps\": {}, \"with_loss\": {}, \"loglik\": {}, \"theta\": [{}]}}\n", steps, with_loss,
             first.watched[0].log_likelihood, fmt::join(first.theta, ", "));
}

}  // namespace
}  // namespace cumix

int main(int count, char** words) { return cumix::run_program(cumix::run, count, words); }
