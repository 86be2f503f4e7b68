#include "host/formula/kernel_terms.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>
#include <string>

#include "host/formula/design_check.hpp"
#include "host/formula/limits.hpp"
#include "host/formula/smooths.hpp"
#include "host/formula/special.hpp"

namespace cumix::formula {
namespace {

/// Cells of Window::rows_below in one of the grid.
constexpr std::size_t finer = 16;

/// `steps` counts cells from the first point. Beyond the ends it stays there.
Expression place_on_grid(const Expression& steps, std::size_t points) {
  const Expression last = constant_expression(static_cast<double>(points - 1));
  const Expression inside =
      binary(binary(constant_expression(0), steps, Op::less), binary(steps, last, Op::less), Op::both);
  return binary(binary(steps, inside, Op::multiply), binary(binary(last, steps, Op::less_equal), last, Op::multiply),
                Op::add);
}

Expression cell_of(const Expression& steps, std::size_t points) {
  return unary(place_on_grid(steps, points), {Op::floor});
}

class KernelCoder {
 public:
  KernelCoder(const Evaluator& evaluator, const Node& call)
      : evaluator_(evaluator),
        call_(call),
        arguments_(evaluator, call, {"bandwidth", "neighbours", "degree", "kernel", "k"}) {
    if (arguments_.unnamed.size() != 1) {
      evaluator.refuse(
          call,
          "kernel() takes one variable, and other arguments by name, as in kernel(x, bandwidth = 0.1); for "
          "two, add kernel(x) + kernel(z)");
    }
    x_ = evaluator.finite_number(*arguments_.unnamed[0]);
  }

  KernelBlock run() {
    Node smooth = call_;
    smooth.text = "s";
    smooth.operands = {*arguments_.unnamed[0]};
    smooth.labels = {""};
    PenalisedBlock stand_in = code_smooth(evaluator_, smooth)[0];
    term_.axes = stand_in.term.axes;
    term_.name = stand_in.term.name = "kernel(" + term_.axes[0].name + ")";
    for (DesignColumn& column : stand_in.columns) {
      column.name.replace(0, 1, "kernel");
    }
    read_shape();
    read_size();

    const std::size_t points = count_points();
    term_.scales.assign(points, 1);
    const Expression cell = cell_of(steps(points), points);
    const Expression above = binary(place_on_grid(steps(points), points), cell, Op::subtract);
    const Expression below = unary(above, {Op::standardise, 0, 1, -1});
    evaluator_.limit(call_, below);
    count_rows(cell, below, above);

    IndexedFactor factor{.name = term_.name + ".", .binned = true, .held = std::vector<bool>(points), .random = true};
    for (std::size_t point = 1; point <= points; ++point) {
      factor.labels.push_back(std::to_string(point));
    }
    const DesignColumn level{term_.name, cell};
    return {term_,
            {factor, level, DesignColumn{"the lower share of " + term_.name, below}},
            {factor, level, DesignColumn{"the upper share of " + term_.name, above}},
            std::move(stand_in)};
  }

 private:
  void read_shape() {
    if (const Node* const node = arguments_.find("kernel")) {
      term_.window.epanechnikov = node->text == "epanechnikov";
      if (node->kind != Node::Kind::string || (node->text != "gaussian" && !term_.window.epanechnikov)) {
        evaluator_.refuse(*node, R"(kernel must be "gaussian" or "epanechnikov")");
      }
    }
    if (const Node* const node = arguments_.find("degree")) {
      const double degree = evaluator_.constant(*node);
      term_.window.linear = degree == 1;
      if (degree != 0 && degree != 1) {
        evaluator_.refuse(*node, "degree must be 0 for local constant estimates, or 1 for local linear ones");
      }
    }
  }

  void read_size() {
    const Node* const bandwidth = arguments_.find("bandwidth");
    const Node* const neighbours = arguments_.find("neighbours");
    if (bandwidth != nullptr && neighbours != nullptr) {
      evaluator_.refuse(*neighbours, "bandwidth and neighbours each set the window; use one");
    }
    term_.window.by_neighbours = neighbours != nullptr;
    const Node* const node = neighbours != nullptr ? neighbours : bandwidth;
    if (node == nullptr || (node->kind == Node::Kind::string && node->text == "auto")) {
      return;
    }
    term_.window.size = node->kind == Node::Kind::string ? 0 : evaluator_.constant(*node);
    if (neighbours != nullptr ? term_.window.size < 1 : term_.window.size <= 0) {
      evaluator_.refuse(*node, neighbours != nullptr ? R"(neighbours must be a number of rows from 1 up, or "auto")"
                                                     : R"(bandwidth must be above 0, or "auto")");
    }
  }

  /// The best bandwidth falls with the fifth root of the rows. Long tails call for more points, and so does a small
  /// bandwidth that is given.
  [[nodiscard]] std::size_t count_points() const {
    if (const Node* const node = arguments_.find("k")) {
      const double points = evaluator_.constant(*node);
      if (points < 4 || points > max_grid_points || points != std::floor(points)) {
        evaluator_.refuse(*node, "k must be a whole number from 4 to " + std::to_string(max_grid_points));
      }
      return static_cast<std::size_t>(points);
    }
    const double range = term_.axes[0].high - term_.axes[0].low;
    const double tails = std::fmax(1, range / (6 * weighted_deviations(evaluator_, {&x_, 1})[0]));
    const double usual = std::fmax(100, 20 * std::pow(static_cast<double>(evaluator_.context().scanner.count()), 0.2));
    const double needed = term_.window.by_neighbours ? 0 : 5 * range / term_.window.size.value_or(range);
    return static_cast<std::size_t>(std::fmin(std::fmax(std::fmin(usual * tails, 1000), needed), max_grid_points));
  }

  [[nodiscard]] Expression steps(std::size_t points) const {
    const Axis& axis = term_.axes[0];
    return unary(x_, {Op::standardise, 0, axis.low, (axis.high - axis.low) / static_cast<double>(points - 1)});
  }

  void count_rows(const Expression& cell, const Expression& below, const Expression& above) {
    const Context& context = evaluator_.context();
    const Expression weight = context.design.weight.value_or(DesignColumn{"", constant_expression(1)}).value;
    const std::size_t points = term_.scales.size();
    const Expression shares[] = {binary(below, weight, Op::multiply), binary(above, weight, Op::multiply)};
    const std::vector<double> totals = context.scanner.level_totals(cell, static_cast<Row>(points), shares);
    Window& window = term_.window;
    for (std::size_t point = 0; point < points; ++point) {
      window.rows.push_back(totals[2 * point] + (point > 0 ? totals[2 * point - 1] : 0));
    }
    const auto sum = [](auto&& some) { return std::ranges::fold_left(some, 0.0, std::plus()); };
    const double most = 0.9 * sum(window.rows);
    term_.crowded = points > 50 &&
                    std::ranges::any_of(window.rows | std::views::slide(10), [&](auto ten) { return sum(ten) > most; });
    if (!window.by_neighbours) {
      return;
    }
    const std::size_t fine = finer * (points - 1) + 1;
    const std::vector<double> counts =
        context.scanner.level_totals(cell_of(steps(fine), fine), static_cast<Row>(fine), {&weight, 1});
    window.rows_below.resize(fine + 1);
    std::partial_sum(counts.begin(), counts.end(), window.rows_below.begin() + 1);
    window.rows_below.erase(window.rows_below.end() - 2);  // The rows on the last point join the last cell.
    if (window.size > window.rows_below.back() * (1 + 1e-9)) {
      evaluator_.refuse(call_, "there are only " + std::to_string(std::llround(window.rows_below.back())) +
                                   " rows to be neighbours" +
                                   (context.design.weight ? ", counted by their weights" : ""));
    }
  }

  const Evaluator& evaluator_;
  const Node& call_;
  SpecialArguments arguments_;
  Expression x_;
  PenalisedTerm term_{PenalisedTerm::Kind::kernel};
};

}  // namespace

KernelBlock code_kernel(const Evaluator& evaluator, const Node& call) { return KernelCoder(evaluator, call).run(); }

bool is_cell_expression(const Expression& level, std::size_t points) {
  const std::size_t fixed = cell_of({}, points).size();
  const std::size_t repeats = cell_of(constant_expression(0), points).size() - fixed;
  const auto steps =
      level | std::views::take((std::max(level.size(), fixed) - fixed) / repeats) | std::ranges::to<Expression>();
  return stack_depth(steps) > 0 && level == cell_of(steps, points);
}

}  // namespace cumix::formula
