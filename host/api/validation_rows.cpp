#include "host/api/validation_rows.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cumix/error.hpp"
#include "host/api/data_access.hpp"
#include "host/model/device.hpp"
#include "host/model/fixed.hpp"
#include "host/model/groups.hpp"

namespace cumix {
namespace {

ReadOptions reading_options(const Structure& structure, int threads) {
  std::vector<std::string> names;
  std::vector<std::string> text;
  for (const Variable& variable : structure.design.variables) {
    names.push_back(variable.name);
    if (variable.text) {
      text.push_back(variable.name);
    }
  }
  if (!structure.group.empty() && std::ranges::count(names, structure.group) == 0) {
    names.push_back(structure.group);
    text.push_back(structure.group);
  }
  return {.columns = std::move(names), .text_columns = std::move(text), .threads = threads};
}

void drop_weightless(const DesignColumn& weight, const Table& table, int threads, BoundRows& bound) {
  const Expression zero = constant_expression(0);
  if (const std::optional<Offence> offence =
          Scanner(*bound.source, bound.keep, threads)
              .first_failing(binary(zero, weight.value, Op::less_equal), weight.value)) {
    throw InputError(fmt::format("{}: the weight {} is {}, but weights must be 0 or more", table.place(offence->row),
                                 weight.name, offence->value));
  }
  bound.keep = binary(std::move(bound.keep), binary(zero, weight.value, Op::less), Op::both);
  bound.rows = Scanner(*bound.source, bound.keep, threads).count();
}

}  // namespace

std::unique_ptr<Engine> load_validation_rows(const Options& options, const Structure& structure, const Scaling& scaling,
                                             Storage storage, const Engine& fitted, Watch& watch) {
  Resources resources = options;
  resources.device = fitted.device();
  const Hardware hardware(resources, &watch);
  const int threads = hardware.threads;
  const Design& design = structure.design;
  const std::shared_ptr<const Table> table =
      DataAccess::table(options.validation.value(), reading_options(structure, threads), hardware);

  std::ranges::fill(storage.labels, constant_expression(0));
  RowRecipe recipe = make_recipe(structure, scaling, storage);
  BoundRows bound = bind_design(design, recipe.expressions(), *table, threads);
  if (design.weight) {
    drop_weightless(*design.weight, *table, threads, bound);
  }
  if (bound.rows == 0) {
    throw InputError(fmt::format("{} has no complete row for --validation", table->origin()));
  }
  const Scanner unclaimed(*bound.source, binary(unclaimed_rows(structure), bound.keep, Op::both), threads);
  check_responses(structure, unclaimed, *table, false);
  check_trials(structure, Scanner(*bound.source, bound.keep, threads), *table);
  check_possible(structure, *table, *bound.source, bound.keep, threads, !structure.group.empty());
  recipe.keep = bound.keep;
  recipe.rows = bound.rows;
  std::unique_ptr<Engine> engine = make_engine(hardware, *bound.source, recipe, make_layout(structure, storage), 0);
  if (structure.group.empty()) {
    return engine;
  }
  std::vector<DesignColumn> constant = structure.gate_columns();
  if (design.weight) {
    constant.push_back(*design.weight);
  }
  require_constant_in_groups(*table, structure.group, *bound.source, bound.keep, constant);
  const GroupOrder order = order_groups(*table, structure.group, *bound.source, bound.keep);
  return engine->gather(order.rows, {}, order.starts);
}

}  // namespace cumix
