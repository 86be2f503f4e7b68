#include "host/predict/divergence.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "host/model/row_parameters.hpp"
#include "kernels/parallel.hpp"

namespace cumix {
namespace {

constexpr Row most_rows = 2000;
constexpr Row simulated_draws = 100'000;

/// Outputs that read what the components' distributions do, and not the gate.
std::vector<PredictedColumn> component_columns(const Structure& structure) {
  std::vector<PredictedColumn> columns(structure.families.size());
  for (int response = 0; response < columns.size(); ++response) {
    columns[response].output = {Output::Kind::component_mean, response};
  }
  return columns;
}

/// A mean over the rows, of which a part may come from draws.
struct Estimate {
  double value = 0;
  double variance = 0;
};

/// Adds one row's block to a component's estimates: its divergence to each, and then its entropy.
void add_block(std::span<const std::unique_ptr<RowLaw>> laws, int from, int columns, RandomKey key, Row rows,
               std::span<Estimate> estimates) {
  const auto share = 1 / static_cast<double>(rows);
  std::vector<std::size_t> open;
  for (std::size_t to = 0; to < estimates.size(); ++to) {
    const std::optional<double> exact = to == from          ? 0
                                        : to == laws.size() ? laws[from]->entropy()
                                                            : laws[from]->divergence(*laws[to]);
    estimates[to].value += share * exact.value_or(0);
    open.insert(open.end(), exact ? 0 : 1, to);
  }
  const Row draws = open.empty() ? 0 : divide_up(simulated_draws, rows);
  Vector sums(open.size());
  Vector squares(open.size());
  Vector y(columns);
  for (Row draw = 0; draw < draws; ++draw) {
    laws[from]->draw({key, draw, from}, y);
    const double own = laws[from]->log_density(y);
    for (std::size_t j = 0; j < open.size(); ++j) {
      const double term = open[j] == laws.size() ? -own : own - laws[open[j]]->log_density(y);
      sums[j] += term;
      squares[j] += term * term;
    }
  }
  for (std::size_t j = 0; j < open.size(); ++j) {
    const auto count = static_cast<double>(draws);
    estimates[open[j]].value += share * sums[j] / count;
    estimates[open[j]].variance += share * share * (squares[j] - sums[j] * sums[j] / count) / (count * (count - 1));
  }
}

Frame as_frame(const std::vector<std::vector<Estimate>>& estimates) {
  const auto components = static_cast<int>(estimates.size());
  Frame frame{components, {{"component"}, {"entropy"}}};
  double variance = 0;
  for (int k = 0; k < components; ++k) {
    frame.columns[0].values.push_back(k + 1);
    frame.columns[1].values.push_back(estimates[k].back().value);
    frame.columns.push_back({fmt::format("kl[{}]", k + 1)});
    for (const std::vector<Estimate>& from : estimates) {
      frame.columns.back().values.push_back(from[k].value);
      variance = std::fmax(variance, std::fmax(from[k].variance, from.back().variance));
    }
  }
  if (variance > 0) {
    frame.warnings.push_back(
        fmt::format("what has no formula is a mean over {} draws, with a standard error of up to {:.2g}",
                    simulated_draws, std::sqrt(variance)));
  }
  return frame;
}

}  // namespace

ReadOptions divergence_options(const Structure& structure) {
  return Needs(structure, component_columns(structure)).read_options();
}

Frame divergences(const Fitted& fitted, const Table* covariates, std::uint64_t seed, const Hardware& hardware) {
  const Structure& structure = fitted.structure;
  Needs needs(structure, component_columns(structure));
  const Table& table = needs.table_or_blank(covariates, "to average over");
  const std::vector<std::string> warnings = needs.adapt_to(table);
  const NewRows complete(fitted, needs, table, hardware);
  if (complete.count() == 0) {
    throw InputError(fmt::format("{} has no complete row to average over", table.origin()));
  }
  std::vector<Row> picked(needs.expressions().empty() ? 1 : std::min(complete.count(), most_rows));
  const auto rows = std::ssize(picked);
  for (Row i = 0; i < rows; ++i) {
    picked[i] = (2 * i + 1) * complete.count() / (2 * rows);
  }
  const std::unique_ptr<Engine> engine = complete.engine().gather(picked, {}, {});
  ModelLayout layout = make_layout(structure);
  layout.grouped = false;
  const std::vector<LawBlock> blocks = law_blocks(structure, layout);
  RowParameters source(*engine, structure, layout, fitted.coefficients, blocks);
  source.fetch(0, rows);

  const int components = structure.k();
  std::vector estimates(components, std::vector<Estimate>(components + 1));
  Vector parameters = source.constants();
  for (std::uint32_t b = 0; b < blocks.size(); ++b) {
    std::vector<std::unique_ptr<RowLaw>> laws(components);
    for (int k = 0; k < components; ++k) {
      laws[k] = make_law(structure, layout, fitted.coefficients, k, blocks[b]);
    }
    for (Row row = 0; row < rows; ++row) {
      hardware.watch->poll();
      hardware.watch->throw_if_stopped();
      for (int k = 0; k < components; ++k) {
        source.read(row, k, parameters);
        laws[k]->move_to(parameters, source.trials(row, b));
      }
      const RandomKey key{RandomKey{seed, Purpose::simulation, b}.bits(row), Purpose::simulation};
      for_each_index(components, 1e6 / static_cast<double>(rows), hardware.threads, [&](std::size_t k) {
        add_block(laws, static_cast<int>(k), blocks[b].columns, key, rows, estimates[k]);
      });
    }
  }
  Frame frame = as_frame(estimates);
  frame.warnings.insert_range(frame.warnings.begin(), warnings);
  return frame;
}

}  // namespace cumix
