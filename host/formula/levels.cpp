#include "host/formula/levels.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "host/formula/learnt.hpp"
#include "host/formula/limits.hpp"
#include "host/formula/special.hpp"

namespace cumix::formula {
namespace {

IndexedBlock indexed_block(const Evaluator& evaluator, const Node& node, const std::string& name, const Value& factor) {
  const std::size_t count = factor.labels.size();
  if (count > max_levels) {
    evaluator.refuse(node, deparse(node) + " has more than " + std::to_string(max_levels) + " levels");
  }
  return {{.name = name, .labels = factor.labels, .held = std::vector<bool>(count)},
          {"the level of " + name, level_expression(factor.value, count)}};
}

}  // namespace

Expression level_expression(const Expression& code, std::size_t levels) {
  const Expression seen = binary(code, constant_expression(static_cast<double>(levels)), Op::less);
  return unary(binary(unary(code, {Op::standardise, 0, -1, 1}), seen, Op::multiply), {Op::standardise, 0, 1, 1});
}

bool suits_indexing(const Evaluator& evaluator, const Value& factor) {
  const Context& context = evaluator.context();
  return factor.kind == Value::Kind::factor && factor.levels.size() > context.dense_levels &&
         factor.value.size() == 1 && context.design.variables[factor.value[0].index].coded();
}

IndexedBlock code_large_factor(const Evaluator& evaluator, const Node& node, const Value& factor, bool contrasts) {
  if (const Row rows = evaluator.context().scanner.count(); 10 * std::ssize(factor.labels) > 9 * rows) {
    evaluator.refuse(node, deparse(node) + " has " + std::to_string(factor.labels.size()) + " levels in " +
                               std::to_string(rows) + " rows, so it names the rows and explains nothing; leave it out");
  }
  IndexedBlock block = indexed_block(evaluator, node, deparse(node), factor);
  block.factor.held[0] = contrasts;
  block.factor.has_constant = !contrasts;
  return block;
}

PenalisedBlock code_random(const Evaluator& evaluator, const Node& call) {
  const SpecialArguments arguments(evaluator, call, {"by", "df", "lambda"});
  if (arguments.unnamed.size() != 1) {
    evaluator.refuse(call, "ri() takes one variable, as in ri(g); for random slopes, write ri(g, by = x)");
  }
  const Value factor = factor_of(evaluator, call, *arguments.unnamed[0]);
  const Node* const by = arguments.find("by");
  PenalisedBlock block{{PenalisedTerm::Kind::random, "ri(" + deparse(*arguments.unnamed[0]) + ")"}};
  PenalisedTerm& term = block.term;
  term.name += by != nullptr ? ":" + deparse(*by) : "";
  term.axes = {{deparse(*arguments.unnamed[0])}};
  term.labels = factor.labels;
  arguments.read_strength(term, 1);
  if (term.df >= static_cast<double>(factor.levels.size())) {
    evaluator.refuse(call, "df must be under the number of levels, " + std::to_string(factor.levels.size()));
  }
  const Expression slope = by != nullptr ? evaluator.finite_number(*by) : Expression();
  term.scales.assign(factor.levels.size(), by != nullptr ? root_mean_square(evaluator, slope) : 1);
  if (suits_indexing(evaluator, factor)) {
    block.indexed = indexed_block(evaluator, call, term.name + ".", factor);
    block.indexed->factor.random = true;
    if (by != nullptr) {
      block.indexed->by = {term.name, slope};
    }
    return block;
  }
  for (std::size_t level = 0; level < factor.levels.size(); ++level) {
    const Expression indicator = unary(factor.value, {Op::is_level, 0, factor.levels[level]});
    block.columns.push_back(
        {term.name + "." + factor.labels[level], by != nullptr ? binary(indicator, slope, Op::multiply) : indicator});
  }
  return block;
}

void remove_level_means(const Scanner& scanner, const Design& design, const IndexedFactor& factor,
                        std::span<const int> columns, ColumnSums& sums) {
  const std::size_t width = columns.size();
  std::vector<Expression> values;
  for (std::size_t j = 0; j < width; ++j) {
    const double scale = sums.deviation[j] > 0 ? sums.deviation[j] : 1;
    values.push_back(unary(design.columns[columns[j]].value, {Op::standardise, 0, sums.mean[j], scale}));
  }
  values.push_back(constant_expression(1));
  const std::vector<double> totals =
      scanner.level_totals(design.columns[factor.level_column].value, std::ssize(factor.labels), values);
  std::vector<long double> between(width * width);
  for (std::size_t level = 0; level < factor.labels.size(); ++level) {
    const double* own = &totals[level * (width + 1)];
    for (std::size_t i = 0; i < width; ++i) {
      const double mean = own[i] / own[width];
      for (std::size_t j = 0; j < width && mean != 0; ++j) {
        between[i * width + j] += mean * own[j];
      }
    }
  }
  for (std::size_t entry = 0; entry < between.size(); ++entry) {
    sums.correlation[entry] -= static_cast<double>(between[entry] / sums.rows);
  }
}

int hold_confounded_levels(const Scanner& scanner, const Design& design, const IndexedFactor& earlier,
                           IndexedFactor& later) {
  const std::size_t count = later.labels.size();
  std::vector<std::size_t> parent(count + earlier.labels.size());
  std::iota(parent.begin(), parent.end(), 0);
  const auto root = [&](std::size_t level) {
    while (parent[level] != level) {
      level = parent[level] = parent[parent[level]];
    }
    return level;
  };
  const std::vector<DesignColumn>& columns = design.columns;
  scanner.each_level_pair(columns[later.level_column].value, columns[earlier.level_column].value, [&](Row a, Row b) {
    const std::size_t first = root(a);
    const std::size_t second = root(count + b);
    parent[std::max(first, second)] = std::min(first, second);
  });
  int added = 0;
  for (std::size_t level = 0; level < count; ++level) {
    if (root(level) == level && !later.held[level]) {
      later.held[level] = true;
      ++added;
    }
  }
  return added;
}

}  // namespace cumix::formula
