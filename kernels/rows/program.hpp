#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

#include "kernels/portable.hpp"

// The row program: what a formula compiles to. An expression is postfix code for a stack of doubles, and yields one
// number for each row of a RowSource.

namespace cumix {

enum class Op : std::uint8_t {
  // Push one value.
  variable,  ///< The source's column `index`.
  constant,  ///< `a`.
  // Replace the top value x.
  negate,
  log,
  exp,
  sqrt,
  abs,
  sin,
  cos,
  floor,
  present,        ///< 0 if x is NaN, else 1.
  is_level,       ///< 1 if x equals `a`, else 0.
  spline,         ///< Cubic B-spline number `a` on the knots 0, 1, ..., `b`, continued linearly beyond them.
  cyclic_spline,  ///< Likewise, with period `b`.
  standardise,    ///< (x - a) / b.
  // Replace the top two values.
  add,
  subtract,
  multiply,
  divide,
  power,
  less,
  less_equal,
  equal,
  both,    ///< 1 if neither is 0.
  either,  ///< 1 if one is not 0.
  last,    ///< The upper of the two.
  // One step of an orthogonal polynomial: (x, p, q) becomes (x, q, (x - a) q - b p).
  recurrence,
};

struct Instruction {
  Op op = Op::constant;
  int index = 0;
  double a = 0;
  double b = 0;

  bool operator==(const Instruction&) const = default;
};

using Expression = std::vector<Instruction>;

/// No expression needs a deeper stack: the formula compiler and the model file reader refuse those that would.
inline constexpr int max_stack_depth = 32;

/// How many values an instruction reads from the stack.
CUMIX_LANE constexpr int operand_count(Op op) {
  return op <= Op::constant ? 0 : op <= Op::standardise ? 1 : op <= Op::last ? 2 : 3;
}

/// By how much an instruction raises the stack.
CUMIX_LANE constexpr int stack_growth(Op op) { return op == Op::recurrence ? 0 : 1 - operand_count(op); }

/// The cubic B-spline that peaks at 0, at t, plus `beyond` times its slope there.
CUMIX_LANE double cubic_bump(double t, double beyond) {
  const double distance = ::fabs(t);
  const double outer = distance < 2 ? 2 - distance : 0;
  const double inner = distance < 1 ? 1 - distance : 0;
  const double fall = (outer * outer - 4 * inner * inner) * 0.5;
  return (outer * outer * outer - 4 * inner * inner * inner) * (1.0 / 6) + beyond * (t < 0 ? fall : -fall);
}

/// Runs one instruction other than `variable`. `x` points at its first operand, or at the free place if it has none,
/// and further operands follow at multiples of `stride`. `op` equals `step.op`; a caller that passes it as a constant
/// gets a loop without the switch.
CUMIX_LANE void execute(Op op, const Instruction& step, double* x, int stride) {
  const auto truth = [](bool value) { return value ? 1.0 : 0.0; };
  switch (op) {
    case Op::variable:
      break;
    case Op::constant:
      *x = step.a;
      break;
    case Op::negate:
      *x = -*x;
      break;
    case Op::log:
      *x = ::log(*x);
      break;
    case Op::exp:
      *x = ::exp(*x);
      break;
    case Op::sqrt:
      *x = ::sqrt(*x);
      break;
    case Op::abs:
      *x = ::fabs(*x);
      break;
    case Op::sin:
      *x = ::sin(*x);
      break;
    case Op::cos:
      *x = ::cos(*x);
      break;
    case Op::floor:
      *x = ::floor(*x);
      break;
    case Op::present:
      *x = truth(!std::isnan(*x));
      break;
    case Op::is_level:
      *x = truth(*x == step.a);
      break;
    case Op::spline: {
      const double inside = *x < 0 ? 0 : *x > step.b ? step.b : *x;
      *x = cubic_bump(inside - step.a + 1, *x - inside);
      break;
    }
    case Op::cyclic_spline:
      *x = cubic_bump(*x - step.a - step.b * ::floor((*x - step.a) / step.b + 0.5), *x * 0);
      break;
    case Op::standardise:
      *x = (*x - step.a) / step.b;
      break;
    case Op::add:
      *x += x[stride];
      break;
    case Op::subtract:
      *x -= x[stride];
      break;
    case Op::multiply:
      *x *= x[stride];
      break;
    case Op::divide:
      *x /= x[stride];
      break;
    case Op::power:
      *x = x[stride] == 2 ? *x * *x : ::pow(*x, x[stride]);
      break;
    case Op::less:
      *x = truth(*x < x[stride]);
      break;
    case Op::less_equal:
      *x = truth(*x <= x[stride]);
      break;
    case Op::equal:
      *x = truth(*x == x[stride]);
      break;
    case Op::both:
      *x = truth(*x != 0 && x[stride] != 0);
      break;
    case Op::either:
      *x = truth(*x != 0 || x[stride] != 0);
      break;
    case Op::last:
      *x = x[stride];
      break;
    case Op::recurrence: {
      const double next = (*x - step.a) * x[2 * stride] - step.b * x[stride];
      x[stride] = x[2 * stride];
      x[2 * stride] = next;
      break;
    }
  }
}

/// The value of an expression for one row of variables.
inline double evaluate_row(const Expression& expression, const double* variables) {
  double stack[max_stack_depth] = {};
  int depth = 0;
  for (const Instruction& step : expression) {
    double* const x = stack + depth - operand_count(step.op);
    *x = step.op == Op::variable ? variables[step.index] : *x;
    execute(step.op, step, x, 1);
    depth += stack_growth(step.op);
  }
  return stack[0];
}

inline Expression constant_expression(double value) { return {{Op::constant, 0, value}}; }

inline Expression variable_expression(std::size_t index) { return {{Op::variable, static_cast<int>(index)}}; }

/// Whether a condition on rows holds without a look at them.
inline bool keeps_all(const Expression& keep) {
  return keep.size() == 1 && keep[0].op == Op::constant && keep[0].a != 0;
}

/// `operand` followed by a one-operand instruction.
inline Expression unary(Expression operand, Instruction step) {
  operand.push_back(step);
  return operand;
}

/// 1 where the condition is 0, and else 0.
inline Expression negation(Expression condition) { return unary(std::move(condition), {Op::is_level, 0, 0}); }

inline Expression binary(Expression left, const Expression& right, Op op) {
  left.insert(left.end(), right.begin(), right.end());
  left.push_back({op});
  return left;
}

}  // namespace cumix
