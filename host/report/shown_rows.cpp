#include "host/report/shown_rows.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <ranges>

#include "host/formula/table_view.hpp"
#include "host/model/groups.hpp"
#include "host/model/labels.hpp"
#include "host/model/recipe.hpp"
#include "host/predict/needs.hpp"
#include "kernels/cpu/distribution.hpp"

namespace cumix {
namespace {

using Kind = Output::Kind;

std::vector<PredictedColumn> memberships(const Structure& structure) {
  return predicted_columns(structure, std::vector<std::string>{"cluster", "posterior"});
}

Predictions predict_outputs(const Fitted& fitted, const Table& table, std::span<const Output> outputs,
                            const Hardware& hardware, std::uint64_t seed) {
  const std::vector<PredictedColumn> columns = unnamed_columns(outputs);
  return Forecaster(fitted, columns, hardware, seed).predict(table);
}

/// New data need not have the weights.
std::optional<std::size_t> weight_column(const Design& design, const Table& table) {
  const std::optional<std::size_t> index = design.weight ? table.find(design.weight->name) : std::nullopt;
  if (index && table.columns()[*index].text) {
    throw InputError(fmt::format("the weights, column '{}' of {}, are text but must be numbers",
                                 table.columns()[*index].name, table.origin()));
  }
  return index;
}

std::vector<Row> complete_rows(const Structure& structure, const Table& table, int threads) {
  // This names a column that is absent.
  const std::vector<PredictedColumn> columns = memberships(structure);
  for (const std::string& name : variables_of(structure.design, Needs(structure, columns).expressions())) {
    static_cast<void>(table.index_of(name));
  }
  Expression keep =
      formula::all_present(std::views::iota(0UZ, table.columns().size()) | std::ranges::to<std::vector>());
  if (const std::optional<std::size_t> weight = weight_column(structure.design, table)) {
    keep = binary(std::move(keep), binary(constant_expression(0), variable_expression(*weight), Op::less), Op::both);
  }
  return Scanner(table, keep, threads).places();
}

/// Groups are taken whole, unless they are so large that too few would be, and a part of each settles its posterior.
void keep_sample(std::vector<Row>& rows, double wanted, const std::string& group, const Table& table, RandomKey key) {
  const double share = wanted / static_cast<double>(rows.size());
  const std::vector<std::int32_t> groups =
      table.find(group) ? group_numbers(table, group) : std::vector<std::int32_t>();
  const double share_of_groups =
      groups.empty() ? 1 : std::clamp(200 / (std::ranges::max(groups) + 1.0), std::fmin(share, 1), 1.0);
  std::erase_if(rows, [&](Row row) {
    return (!groups.empty() && key.uniform(2 * std::uint64_t{1} * groups[row]) > share_of_groups) ||
           key.uniform(2 * row + 1) > share / share_of_groups;
  });
}

double typical_value(std::vector<double> cells, bool is_factor) {
  if (!is_factor) {
    const auto middle = cells.begin() + (std::ssize(cells) - 1) / 2;
    std::ranges::nth_element(cells, middle);
    return *middle;
  }
  std::map<double, Row> counts;
  std::ranges::for_each(cells, [&](double cell) { ++counts[cell]; });
  return std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; })->first;
}

}  // namespace

std::vector<PredictedColumn> unnamed_columns(std::span<const Output> outputs) {
  const auto column = [](const Output& output) { return PredictedColumn{"", output}; };
  return outputs | std::views::transform(column) | std::ranges::to<std::vector>();
}

std::vector<double> evaluate(const Design& design, const Expression& value, const Table& table) {
  const BoundRows bound = bind_design(design, {&value, 1}, table, 1);
  return Scanner(*bound.source, bound.keep, 1).values(value);
}

std::vector<double> trials_in(const Structure& structure, int response, const Table& table) {
  return structure.has_trials(response)
             ? evaluate(structure.design, trials_of(structure.design.responses[response]), table)
             : std::vector<double>(table.rows(), 1);
}

bool ComponentLaws::exist(const Structure& structure, int response) {
  return std::ranges::all_of(structure.families[response],
                             [](const Family* family) { return family->builtin_index >= 0; });
}

ComponentLaws::ComponentLaws(const Fitted& fitted, const Table& table, int response, const Hardware& hardware)
    : families_(fitted.structure.families[response]), trials_(trials_in(fitted.structure, response, table)) {
  std::vector<Output> outputs(fitted.structure.components);
  for (int k = 0; k < fitted.structure.components; ++k) {
    outputs[k] = {Kind::gate, k};
  }
  for (const ModelLayout layout = make_layout(fitted.structure); const Factor& factor : layout.factors) {
    if (factor.response == response) {
      first_column_.push_back(static_cast<int>(outputs.size()));
      for (int j = 0; j < factor.family->traits.parameter_count; ++j) {
        outputs.push_back({Kind::parameter, factor.first_predictor + j});
      }
      // One column of an mvt is a t with the vector's df.
      const VectorResponse* const vector = fitted.structure.vector_of(response);
      if (vector != nullptr && vector->kind == VectorKind::student && factor.component < fitted.structure.k()) {
        families_[factor.component] = &find_family("student_t");
        outputs.push_back({Kind::parameter, layout.members(factor.component, *vector).last()});
      }
    }
  }
  values_ = predict_outputs(fitted, table, outputs, hardware, 1);
}

Law ComponentLaws::law(int component, Row row) const {
  Law law{.trials = trials_[row]};
  for (int j = 0; j < families_[component]->traits.parameter_count; ++j) {
    law.parameter[j] = values_.column(first_column_[component] + j)[row];
  }
  return law;
}

double ComponentLaws::probability(int component, Row row, double y) const {
  return cpu::probability_at(families_[component]->builtin_index, law(component, row), y);
}

double ComponentLaws::quantile(int component, Row row, double probability) const {
  return cpu::quantile_at(families_[component]->builtin_index, law(component, row), probability);
}

ReadOptions ShownRows::read_options(const Structure& structure) {
  ReadOptions options = new_data_options(structure, memberships(structure));
  if (std::vector<std::string>& names = options.columns.value();
      structure.design.weight && !std::ranges::contains(names, structure.design.weight->name)) {
    names.push_back(structure.design.weight->name);
  }
  return options;
}

ShownRows::ShownRows(const Fitted& model, const Table& data, Hardware where, std::uint64_t seed)
    : fitted(model), hardware(std::move(where)), seed_(seed) {
  const Structure& structure = fitted.structure;
  std::vector<Row> rows = complete_rows(structure, data, hardware.threads);
  const Row complete = std::ssize(rows);
  if (complete == 0) {
    throw InputError(fmt::format("{} has no complete row to show", data.origin()));
  }
  if (complete < data.rows()) {
    notes_.push_back(fmt::format("{} of {} rows have a missing value or no weight, and are left out.",
                                 data.rows() - complete, data.rows()));
  }
  const auto width = static_cast<double>(data.columns().size() + structure.design.columns.size());
  if (const double wanted = std::clamp(1e7 / (width + structure.components), 2e3, 1e5);
      static_cast<double>(complete) > wanted) {
    keep_sample(rows, wanted, structure.group, data, {seed, Purpose::subsample});
    notes_.push_back(fmt::format("The figures are of {} rows, drawn at random from {}.", rows.size(), complete));
  }
  if (rows.size() > drawing::most_points) {
    notes_.push_back(fmt::format("{} rows are drawn as points.", drawing::most_points));
  }
  table_ = data.gather(rows);

  const std::vector<PredictedColumn> columns = memberships(structure);
  Forecaster forecaster(fitted, columns, hardware, seed);
  predicted_ = forecaster.predict(table_);
  for (const std::string& warning : forecaster.warnings()) {
    notes_.push_back(fmt::format("Warning: {}.", warning));
  }
  const std::optional<std::size_t> weight = weight_column(structure.design, table_);
  weights_ = weight ? cells(table_.columns()[*weight].name) : std::vector<double>(count(), 1);
  for (const Table::Column& column : table_.columns()) {
    typical_.push_back(typical_value(cells(column.name), column.text));
  }
}

std::vector<double> ShownRows::cells(const std::string& column) const {
  return cells_of(table_, table_.index_of(column));
}

std::vector<double> ShownRows::response(int index) const {
  return evaluate(fitted.structure.design, fitted.structure.design.responses[index].values[0].value, table_);
}

std::string ShownRows::response_name(int index) const {
  const ResponseColumns& own = fitted.structure.design.responses[index];
  const bool binary = own.text && own.levels.size() == 2 && fitted.structure.vector_of(index) == nullptr;
  return drawing::shortened(binary ? own.name + " is " + own.levels[1] : own.values[0].name);
}

Table ShownRows::typical(const std::string& column, std::vector<double> values) const {
  std::vector<std::vector<double>> all;
  all.reserve(typical_.size());
  for (const double value : typical_) {
    all.emplace_back(values.size(), value);
  }
  if (!column.empty()) {
    all[table_.index_of(column)] = std::move(values);
  }
  return table_.with_cells(std::move(all));
}

Predictions ShownRows::predict(const Table& table, std::span<const Output> outputs) const {
  return predict_outputs(fitted, table, outputs, hardware, seed_);
}

void ShownRows::scatter(std::span<const double> x, std::span<const double> y, Figure& figure) const {
  const std::vector<int> named = drawing::shown_components(fitted, fitted.structure.components);
  const drawing::Range across{figure.x.low, figure.x.high};
  const drawing::Range up{figure.y.low, figure.y.high};
  std::map<int, Figure::Layer> layers;
  for (const int component : named) {
    layers[component] =
        drawing::layer_of(Figure::Mark::points, component, drawing::component_name(fitted.structure, component));
  }
  // A stride could fall in step with the order of the rows.
  std::vector<Row> order(count());
  std::ranges::iota(order, 0);
  const RandomKey key{seed_, Purpose::subsample, 1};
  const Row shown = std::min<Row>(count(), drawing::most_points);
  for (Row i = 0; i < shown; ++i) {
    std::swap(order[i], order[i + static_cast<Row>(key.bits(i) % (count() - i))]);
    const auto cluster = static_cast<int>(clusters()[order[i]]);
    const auto entry = layers.try_emplace(cluster, drawing::layer_of(Figure::Mark::points, cluster)).first;
    drawing::add_point(entry->second, x[order[i]], y[order[i]]);
  }
  for (Figure::Layer& layer : layers | std::views::values) {
    layer.size = shown > 500 ? 4 : 6;
    layer.opacity = shown > 500 ? 0.5 : 0.7;
    figure.layers.push_back(std::move(layer));
  }
  const auto beyond = std::ranges::count_if(
      order, [&](Row row) { return !std::isnan(y[row]) && !(across.contains(x[row]) && up.contains(y[row])); });
  if (beyond > 0) {
    figure.caption += fmt::format(" Rows beyond the axes: {}.", beyond);
  }
}

}  // namespace cumix
