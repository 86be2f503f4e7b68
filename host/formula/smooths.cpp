#include "host/formula/smooths.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>

#include "host/formula/limits.hpp"
#include "host/formula/special.hpp"
#include "host/formula/table_view.hpp"

// P-splines (Eilers and Marx 1996): cubic B-splines on even knots, with a penalty on the differences of their
// coefficients. The functions add up to 1 and no penalty sees a constant. So a smooth that sums to zero over the data
// is had, with the same penalty, by leaving out the last function and centring the others.

namespace cumix::formula {
namespace {

using Rows = std::vector<std::vector<double>>;

/// Functions of the axes, and the linear functions of their coefficients that matter to a penalty.
struct Basis {
  std::vector<Expression> functions;
  Rows spline;              ///< The coefficients of all the B-splines.
  std::vector<Rows> roots;  ///< For each axis, their differences along it.
};

Rows identity(int size) {
  Rows rows(size, std::vector<double>(size));
  for (int i = 0; i < size; ++i) {
    rows[i][i] = 1;
  }
  return rows;
}

Rows differences(Rows rows, int order, bool cyclic) {
  for (int round = 0; round < order; ++round) {
    if (cyclic) {
      rows.push_back(rows.front());
    }
    for (std::size_t i = 0; i + 1 < rows.size(); ++i) {
      std::ranges::transform(rows[i + 1], rows[i], rows[i].begin(), std::minus());
    }
    rows.pop_back();
  }
  return rows;
}

/// The columns of `left` vary fastest.
Rows kronecker(const Rows& left, const Rows& right) {
  Rows rows;
  for (const std::vector<double>& second : right) {
    for (const std::vector<double>& first : left) {
      std::vector<double>& row = rows.emplace_back();
      for (const double factor : second) {
        std::ranges::transform(first, std::back_inserter(row), [&](double entry) { return entry * factor; });
      }
    }
  }
  return rows;
}

Basis tensor_product(const Basis& left, const Basis& right) {
  Basis product{{}, kronecker(left.spline, right.spline)};
  for (const Expression& second : right.functions) {
    for (const Expression& first : left.functions) {
      product.functions.push_back(binary(first, second, Op::multiply));
    }
  }
  for (const Rows& root : left.roots) {
    product.roots.push_back(kronecker(root, right.spline));
  }
  for (const Rows& root : right.roots) {
    product.roots.push_back(kronecker(left.spline, root));
  }
  return product;
}

/// From the means of all B-splines but the last: whether five in a row, which span two intervals, cover most rows.
bool is_crowded(std::vector<double> means) {
  means.push_back(1 - std::ranges::fold_left(means, 0.0, std::plus()));
  return std::ranges::any_of(means | std::views::slide(5),
                             [](auto five) { return std::ranges::fold_left(five, 0.0, std::plus()) > 0.9; });
}

class SmoothCoder {
 public:
  SmoothCoder(const Evaluator& evaluator, const Node& call)
      : evaluator_(evaluator),
        call_(call),
        arguments_(evaluator, call, {"k", "bs", "m", "range", "by", "df", "lambda"}),
        axes_(arguments_.unnamed.size()) {
    if (call.calls("s") ? axes_ != 1 : axes_ < 1 || axes_ > max_smooth_axes) {
      evaluator.refuse(call, call.calls("s") ? "s() takes one variable, and other arguments by name, as in s(x, k = "
                                               "10); for a surface, use te(x, z)"
                                             : call.text + "() takes from 1 to 4 variables");
    }
  }

  std::vector<PenalisedBlock> run() {
    const Node* const by = arguments_.find("by");
    const Value groups = by != nullptr ? evaluator_.evaluate(*by) : Value();
    const bool by_number = by != nullptr && groups.kind != Value::Kind::factor;
    const Basis basis = whole_basis(!by_number);
    term_.roots = basis.roots;
    term_.shapes = basis.functions;
    arguments_.read_strength(term_, axes_);
    if (term_.df > static_cast<double>(basis.functions.size())) {
      evaluator_.refuse(call_, "df can be at most " + std::to_string(basis.functions.size()) + " here; raise k");
    }
    if (by == nullptr) {
      return {block("", std::nullopt)};
    }
    if (by_number) {
      const Expression value = evaluator_.finite_number(*by);
      return {block(":" + deparse(*by), value, root_mean_square(evaluator_, value))};
    }
    if (groups.levels.size() * basis.functions.size() > max_columns) {
      evaluator_.refuse(call_, "a smooth for each of " + std::to_string(groups.levels.size()) +
                                   " levels is more than " + std::to_string(max_columns) + " columns");
    }
    std::vector<PenalisedBlock> blocks;
    blocks.reserve(groups.levels.size());
    for (std::size_t level = 0; level < groups.levels.size(); ++level) {
      blocks.push_back(block(":" + deparse(*by) + groups.labels[level],
                             unary(groups.value, {Op::is_level, 0, groups.levels[level]})));
    }
    return blocks;
  }

 private:
  /// The argument's entry for one axis: `k = 8` is for all, and `k = c(8, 5)` for one each.
  [[nodiscard]] const Node* for_axis(const char* name, std::size_t axis) const {
    const std::vector<const Node*> entries = arguments_.list(name, axes_);
    return entries.empty() ? nullptr : entries[axis];
  }

  [[nodiscard]] int whole_number(const char* name, std::size_t axis, int usual, int least, int most) const {
    const Node* const node = for_axis(name, axis);
    const double value = node == nullptr ? usual : evaluator_.constant(*node);
    if (node != nullptr && (value < least || value > most || value != std::floor(value))) {
      evaluator_.refuse(*node, std::string(name) + " must be a whole number from " + std::to_string(least) + " to " +
                                   std::to_string(most));
    }
    return static_cast<int>(value);
  }

  [[nodiscard]] bool is_cyclic(std::size_t axis) const {
    const Node* const node = for_axis("bs", axis);
    if (node != nullptr &&
        (node->kind != Node::Kind::string || (node->text != "ps" && node->text != "cp" && node->text != "cc"))) {
      evaluator_.refuse(*node, R"(bs must be "ps", or "cp" for a cyclic spline; for random intercepts, use ri(g))");
    }
    return node != nullptr && node->text != "ps";
  }

  /// `range = c(0, 24)` has the ends of one axis after those of another.
  Axis find_axis(std::size_t axis) {
    const Node& node = *arguments_.unnamed[axis];
    const Expression& x = values_.emplace_back(evaluator_.finite_number(node));
    const ColumnSums sums = evaluator_.context().scanner.sums({&x, 1}, false);
    Axis found{deparse(node), sums.minimum[0], sums.maximum[0]};
    if (found.low == found.high) {
      evaluator_.refuse(node, found.name + " is the same in all rows, so it cannot have a smooth");
    }
    if (const std::vector<const Node*> ends = arguments_.list("range", 2 * axes_); !ends.empty()) {
      found = {found.name, evaluator_.constant(*ends[2 * axis]), evaluator_.constant(*ends[2 * axis + 1])};
    }
    if (!(found.low < found.high) || !std::isfinite(found.high - found.low)) {
      evaluator_.refuse(call_, "the range of " + found.name + " must go upward and be finite, as in range = c(0, 24)");
    }
    return found;
  }

  Basis axis_basis(std::size_t axis) {
    const bool cyclic = is_cyclic(axis);
    const int size = whole_number("k", axis, call_.calls("s") ? 20 : axes_ <= 2 ? 7 : 5, 4, max_smooth_columns);
    const Axis& found = term_.axes.emplace_back(find_axis(axis));
    const double intervals = cyclic ? size : size - 3;
    const Expression knots =
        unary(variable_expression(axis), {Op::standardise, 0, found.low, (found.high - found.low) / intervals});
    Basis basis{{}, identity(size), {differences(identity(size), whole_number("m", axis, 2, 1, 3), cyclic)}};
    for (int j = 0; j < size; ++j) {
      basis.functions.push_back(unary(knots, {cyclic ? Op::cyclic_spline : Op::spline, 0, 1.0 * j, intervals}));
    }
    return basis;
  }

  /// `ti` centres each axis, which leaves out the main effects. The others centre the whole.
  Basis whole_basis(bool centred) {
    Basis basis;
    for (std::size_t axis = 0; axis < axes_; ++axis) {
      Basis own = axis_basis(axis);
      if (basis.spline.size() * own.spline.size() > max_smooth_columns) {
        evaluator_.refuse(call_, "this has more than " + std::to_string(max_smooth_columns) + " functions; lower k");
      }
      if (call_.calls("ti")) {
        centre(own);
      }
      basis = axis == 0 ? std::move(own) : tensor_product(basis, own);
    }
    if (centred && !call_.calls("ti")) {
      centre(basis);
    }
    return basis;
  }

  void centre(Basis& basis) {
    basis.functions.pop_back();
    std::vector<Expression> columns(basis.functions.size());
    std::ranges::transform(basis.functions, columns.begin(), [&](const Expression& shape) { return on_rows(shape); });
    const std::vector<double> means = weighted_means(evaluator_, columns);
    term_.crowded = axes_ == 1 && means.size() > 8 && is_crowded(means);
    for (std::size_t j = 0; j < means.size(); ++j) {
      basis.functions[j].push_back({Op::standardise, 0, means[j], 1});
    }
    for (std::vector<double>& row : basis.spline) {
      row.pop_back();
      std::ranges::transform(row, means, row.begin(), std::minus());
    }
    for (Rows& root : basis.roots) {
      std::ranges::for_each(root, [](std::vector<double>& row) { row.pop_back(); });
    }
  }

  /// A function of the axes as one of a row.
  [[nodiscard]] Expression on_rows(const Expression& shape) const {
    Expression result;
    for (const Instruction& step : shape) {
      const Expression part = step.op == Op::variable ? values_[step.index] : Expression{step};
      result.insert(result.end(), part.begin(), part.end());
    }
    return result;
  }

  [[nodiscard]] PenalisedBlock block(const std::string& suffix, const std::optional<Expression>& by,
                                     double scale = 1) const {
    PenalisedBlock result{term_};
    for (const Axis& axis : term_.axes) {
      result.term.name += (result.term.name.empty() ? call_.text + "(" : ",") + axis.name;
    }
    result.term.name += ")" + suffix;
    for (const Expression& shape : term_.shapes) {
      result.columns.push_back({result.term.name + "." + std::to_string(result.columns.size() + 1),
                                by ? binary(on_rows(shape), *by, Op::multiply) : on_rows(shape)});
      evaluator_.limit(call_, result.columns.back().value);
    }
    result.term.scales.assign(term_.shapes.size(), scale);
    return result;
  }

  const Evaluator& evaluator_;
  const Node& call_;
  SpecialArguments arguments_;
  std::size_t axes_;
  std::vector<Expression> values_;  ///< By axis.
  PenalisedTerm term_{PenalisedTerm::Kind::smooth};
};

}  // namespace

std::vector<PenalisedBlock> code_smooth(const Evaluator& evaluator, const Node& call) {
  return SmoothCoder(evaluator, call).run();
}

}  // namespace cumix::formula
