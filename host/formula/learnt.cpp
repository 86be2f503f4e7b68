#include "host/formula/learnt.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include "cumix/error.hpp"
#include "host/formula/limits.hpp"
#include "host/formula/table_view.hpp"

namespace cumix::formula {
namespace {

double mean_square(const ColumnSums& sums, std::size_t column) {
  return sums.mean[column] * sums.mean[column] + sums.deviation[column] * sums.deviation[column];
}

/// Forsythe's recurrence in the standardised variable z, with E the mean over the rows:
///     p[k+1] = (z - a[k]) p[k] - b[k] p[k-1],   a[k] = E(z p[k]^2) / E(p[k]^2),   b[k] = E(p[k]^2) / E(p[k-1]^2).
/// Each column is scaled to length 1.
std::vector<Expression> orthonormal_polynomials(const Scanner& scanner, const Expression& x, int degree) {
  const ColumnSums of_x = scanner.sums({&x, 1}, false);
  const Expression z = unary(x, {Op::standardise, 0, of_x.mean[0], of_x.deviation[0]});
  Expression steps = z;
  steps.insert(steps.end(), {{Op::constant, 0, 0}, {Op::constant, 0, 1}});
  std::vector<Expression> columns;
  double previous_square = 1;
  for (int k = 0; k <= degree; ++k) {
    Expression p = steps;
    p.insert(p.end(), 2, {Op::last});
    const std::array moments = {p, binary(binary(p, constant_expression(2), Op::power), z, Op::multiply)};
    const ColumnSums sums = scanner.sums(moments, false);
    const double square = mean_square(sums, 0);
    if (k > 0) {
      columns.push_back(unary(std::move(p), {Op::standardise, 0, 0, std::sqrt(square * sums.rows)}));
    }
    steps.push_back({Op::recurrence, 0, sums.mean[1] / square, square / previous_square});
    previous_square = square;
  }
  return columns;
}

/// Whether an argument of scale() is TRUE or FALSE, and not a number to use.
bool is_switch(const Node* argument) {
  return argument == nullptr || argument->kind == Node::Kind::logical || argument->kind == Node::Kind::name;
}

}  // namespace

std::vector<std::string> level_labels(const std::vector<double>& levels) {
  if (const auto big = std::ranges::find_if(levels, [](double x) { return std::fabs(x) >= 0x1p53; });
      big != levels.end()) {
    throw InputError("the level " + number_label(*big) +
                     " has too many digits to be told from others as a number; put a letter before such identifiers");
  }
  std::vector<std::string> labels(levels.size());
  std::ranges::transform(levels, labels.begin(), number_label);
  if (std::ranges::adjacent_find(labels) != labels.end()) {
    std::ranges::transform(levels, labels.begin(), [](double level) {
      std::array<char, 32> buffer{};
      return std::string(buffer.data(), std::to_chars(buffer.data(), buffer.data() + buffer.size(), level).ptr);
    });
  }
  return labels;
}

Value factor_of(const Evaluator& evaluator, const Node& call, const Node& operand) {
  Value result = evaluator.labels(operand);
  if (result.kind == Value::Kind::factor) {
    return result;
  }
  if (result.kind == Value::Kind::matrix) {
    evaluator.refuse(operand, deparse(operand) + " has several columns, so it cannot be a factor");
  }
  Context& context = evaluator.context();
  const DesignColumn column{deparse(operand), result.value};
  require_finite(context.scanner, context.table, context.design.variables, {&column, 1});
  result.levels = context.scanner.distinct(result.value, max_columns);
  if (result.levels.size() > max_columns) {
    evaluator.refuse(call, deparse(call) + " has more than " + std::to_string(max_columns) +
                               " levels; for more, give them a column that has no other use");
  }
  result.labels = level_labels(result.levels);
  if (result.kind == Value::Kind::logical) {
    std::ranges::transform(result.levels, result.labels.begin(), [](double x) { return x == 0 ? "FALSE" : "TRUE"; });
  }
  result.kind = Value::Kind::factor;
  return result;
}

Value make_factor(const Evaluator& evaluator, const Node& call, const Arguments& arguments) {
  Value result = factor_of(evaluator, call, *arguments[0]);
  std::vector<NumericFactor>& known = evaluator.context().design.numeric_factors;
  if (evaluator.labels(*arguments[0]).kind != Value::Kind::factor &&
      std::ranges::find(known, result.value, &NumericFactor::value) == known.end()) {
    known.push_back({deparse(call), result.value, result.levels});
  }
  return result;
}

Value make_scale(const Evaluator& evaluator, const Node& /*call*/, const Arguments& arguments) {
  const Expression x = evaluator.finite_number(*arguments[0]);
  const ColumnSums sums = evaluator.context().scanner.sums({&x, 1}, false);
  double centre = arguments[1] == nullptr ? 1 : evaluator.constant(*arguments[1]);
  double scale = arguments[2] == nullptr ? 1 : evaluator.constant(*arguments[2]);
  if (is_switch(arguments[1])) {
    centre = centre == 0 ? 0 : sums.mean[0];
  }
  if (is_switch(arguments[2])) {
    const double correction = std::sqrt(static_cast<double>(sums.rows) / std::max<Row>(sums.rows - 1, 1));
    const double spread = std::hypot(sums.deviation[0], sums.mean[0] - centre) * correction;
    // A constant column stays as it is, to be named as aliased.
    scale = scale == 0 || spread == 0 ? 1 : spread;
  }
  return {Value::Kind::number, unary(x, {Op::standardise, 0, centre, scale})};
}

Value make_poly(const Evaluator& evaluator, const Node& call, const Arguments& arguments) {
  const double asked = arguments[1] == nullptr ? 1 : evaluator.constant(*arguments[1]);
  if (asked < 1 || asked > max_poly_degree || asked != std::floor(asked)) {
    evaluator.refuse(call, "the degree of poly() must be a whole number from 1 to " + std::to_string(max_poly_degree));
  }
  const int degree = static_cast<int>(asked);
  const Expression x = evaluator.finite_number(*arguments[0]);
  Value result{Value::Kind::matrix};
  if (arguments[2] != nullptr && evaluator.constant(*arguments[2]) != 0) {
    for (int k = 1; k <= degree; ++k) {
      result.columns.push_back(k == 1 ? x : binary(x, constant_expression(k), Op::power));
    }
  } else {
    const Scanner& scanner = evaluator.context().scanner;
    if (const auto distinct = std::ssize(scanner.distinct(x, degree)); distinct <= degree) {
      evaluator.refuse(call, "a polynomial of degree " + std::to_string(degree) + " needs " +
                                 std::to_string(degree + 1) + " distinct values, but " + deparse(*arguments[0]) +
                                 " has " + std::to_string(distinct));
    }
    result.columns = orthonormal_polynomials(scanner, x, degree);
  }
  if (degree == 1) {
    return {Value::Kind::number, result.columns[0]};
  }
  for (int k = 1; k <= degree; ++k) {
    result.labels.push_back(std::to_string(k));
  }
  return result;
}

}  // namespace cumix::formula
