#include "host/predict/new_rows.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "cumix/error.hpp"
#include "host/model/fixed.hpp"
#include "host/model/passes.hpp"
#include "host/model/recipe.hpp"
#include "host/predict/undefined.hpp"
#include "kernels/parallel.hpp"

namespace cumix {
namespace {

using Kind = Output::Kind;

void convert(Kind kind, std::span<double> values) {
  if (kind == Kind::variance || kind == Kind::component_variance) {
    std::ranges::transform(values, values.begin(), [](double variance) { return std::sqrt(variance); });
  } else if (kind == Kind::cluster || kind == Kind::drawn_cluster) {
    std::ranges::transform(values, values.begin(), [](double index) { return index + 1; });
  }
}

/// Returns the first row in which an output is NaN although it exists, or else their number.
Row convert_all(std::span<const Output> outputs, Row rows, std::span<double> values,
                std::span<const RowMarks> undefined, int threads) {
  constexpr Row piece_rows = 1 << 15;
  std::vector<Row> failed(divide_up(rows, piece_rows), rows);
  for_each_index(failed.size(), 2.0 * piece_rows * static_cast<double>(outputs.size()), threads,
                 [&](std::size_t piece) {
                   const Row first = static_cast<Row>(piece) * piece_rows;
                   const Row count = std::min(piece_rows, rows - first);
                   for (std::size_t j = 0; j < outputs.size(); ++j) {
                     convert(outputs[j].kind, values.subspan(j * rows + first, count));
                     for (Row row = first; row < first + count; ++row) {
                       if (std::isnan(values[j * rows + row]) && (undefined[j].empty() || !undefined[j][row])) {
                         failed[piece] = std::min(failed[piece], row);
                       }
                     }
                   }
                 });
  return std::ranges::min(failed);
}

}  // namespace

NewRows::NewRows(const Fitted& fitted, const Needs& needs, const Table& table, Hardware hardware)
    : fitted_(&fitted),
      table_(&table),
      threads_(hardware.threads),
      watch_(hardware.watch),
      bound_(bind_design(fitted.structure.design, needs.expressions(), table, threads_)) {
  Structure checked = fitted.structure;
  std::vector<bool> unread(checked.families.size());
  for (std::size_t response = 0; response < checked.families.size(); ++response) {
    unread[response] = needs.of_response(response) != Needs::OfResponse::value;
    if (needs.of_response(response) == Needs::OfResponse::nothing) {
      checked.families[response].clear();
    } else if (needs.of_response(response) == Needs::OfResponse::trials) {
      ResponseColumns& counts = checked.design.responses[response];
      counts.values = {{"the trials of " + counts.name, trials_of(counts)}, {"", constant_expression(0)}};
    }
  }
  const Expression unclaimed = binary(unclaimed_rows(fitted.structure, unread), bound_.keep, Op::both);
  check_responses(checked, Scanner(*bound_.source, unclaimed, threads_), table, false);
  check_trials(checked, Scanner(*bound_.source, bound_.keep, threads_), table);
  if (bound_.rows > 0) {
    if (needs.densities()) {
      check_possible(fitted.structure, table, *bound_.source, bound_.keep, threads_, needs.groups());
    }
    RowRecipe recipe = needs.recipe();
    recipe.keep = bound_.keep;
    recipe.rows = bound_.rows;
    hardware.precision = Precision::float64;
    engine_ = make_engine(hardware, *bound_.source, recipe, make_layout(fitted.structure), 1);
  }
}

std::vector<Row> NewRows::table_rows() const { return Scanner(*bound_.source, bound_.keep, threads_).places(); }

std::vector<double> NewRows::evaluate(const Expression& expression) const {
  return Scanner(*bound_.source, bound_.keep, threads_).values(expression);
}

GroupOrder NewRows::groups() const {
  const Structure& structure = fitted_->structure;
  require_constant_in_groups(*table_, structure.group, *bound_.source, bound_.keep, structure.gate_columns());
  return order_groups(*table_, structure.group, *bound_.source, bound_.keep);
}

std::vector<Row> NewRows::write(std::span<const Output> outputs, const GroupOrder* order, RandomKey key,
                                std::span<double> values) const {
  ModelLayout layout = given_covariates(make_layout(fitted_->structure), fitted_->structure);
  layout.grouped = order != nullptr && !order->starts.empty();
  const std::unique_ptr<Engine> ordered = order != nullptr ? engine_->gather(order->rows, {}, order->starts) : nullptr;
  const Engine& engine = ordered ? *ordered : *engine_;
  const OutputWriter run = [&](std::span<const Output> wanted, std::span<double> into) {
    const std::unique_ptr<Pass> pass = prepare_outputs(engine, layout, wanted);
    const Coefficients coefficients{.values = fitted_->coefficients, .keys = {&key, 1}};
    if (watch_ == nullptr || !std::ranges::contains(wanted, Kind::functional, &Output::kind)) {
      pass->write(coefficients, 0, engine.rows(), into);
      return;
    }
    // These can take minutes, so they go piece by piece.
    Delivery delivery{.rows = engine.rows(), .threads = threads_, .before_piece = [&](Row done) {
                        watch_->move_to(static_cast<double>(done) / static_cast<double>(engine.rows()));
                        watch_->throw_if_stopped();
                      }};
    for (std::size_t j = 0; j < wanted.size(); ++j) {
      delivery.targets.push_back({&into[j * engine.rows()]});
    }
    pass->deliver(coefficients, delivery);
  };
  write_with_draws(engine, fitted_->structure, layout, fitted_->coefficients, key, outputs, values, threads_, run);
  std::vector<RowMarks> undefined;
  std::vector<Row> counts;
  for (std::size_t j = 0; j < outputs.size(); ++j) {
    undefined.push_back(find_undefined(layout, outputs[j], values.subspan(j * engine.rows(), engine.rows()), run));
    counts.push_back(std::ranges::count(undefined.back(), true));
  }
  if (const Row row = convert_all(outputs, engine.rows(), values, undefined, threads_); row < engine.rows()) {
    const bool linked =
        std::ranges::any_of(fitted_->structure.roles, [](const Role& role) { return role.link.has_value(); });
    throw InputError(fmt::format("{}: the row{} is so far from the fitted data that its prediction overflows{}",
                                 table_->place(table_rows()[order != nullptr ? order->rows[row] : row]),
                                 layout.grouped ? "'s group" : "",
                                 linked ? ", or a link takes a parameter out of its range" : ""));
  }
  return counts;
}

}  // namespace cumix
