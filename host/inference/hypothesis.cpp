#include "host/inference/hypothesis.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <utility>

#include "cumix/error.hpp"
#include "host/inference/distributions.hpp"
#include "host/table/suggest.hpp"

namespace cumix {
namespace {

/// Terms may hold any character, so a name is whichever label the text goes on with, and the longest if several do.
class EquationReader {
 public:
  EquationReader(const std::string& text, std::span<const Coefficient> coefficients)
      : text_(text), rest_(text), coefficients_(coefficients) {}

  std::vector<Equation> read() {
    std::vector<Equation> equations;
    for (Equation left = side(); take('=');) {
      Equation right = side();
      add_scaled(left.weights, -1, right.weights);
      left.constant -= right.constant;
      equations.push_back(std::exchange(left, std::move(right)));
    }
    if (!rest_.empty() || equations.empty()) {
      refuse(rest_.empty() ? "expected an equation, such as 'mu[1]:x = mu[2]:x'"
                           : fmt::format("expected +, -, * or = before '{}'", rest_));
    }
    return equations;
  }

 private:
  [[noreturn]] void refuse(std::string_view cause) const { throw InputError(fmt::format("in '{}': {}", text_, cause)); }

  bool take(char mark) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t"), rest_.size()));
    const bool found = rest_.starts_with(mark);
    rest_.remove_prefix(found ? 1 : 0);
    return found;
  }

  Equation side() {
    Equation sum{Vector(coefficients_.size())};
    for (int sign = take('-') ? -1 : 1; sign != 0; sign = take('+') ? 1 : take('-') ? -1 : 0) {
      double factor = sign;
      std::optional<std::size_t> named;
      do {
        take('+');
        if (const std::optional<std::size_t> index = label(); !index) {
          factor *= number();
        } else if (std::exchange(named, index)) {
          refuse("a product of coefficients is not linear");
        }
      } while (take('*'));
      (named ? sum.weights[*named] : sum.constant) += factor;
    }
    return sum;
  }

  std::optional<std::size_t> label() {
    std::optional<std::size_t> best;
    std::size_t length = 0;
    for (std::size_t index = 0; index < coefficients_.size(); ++index) {
      const std::string& name = coefficients_[index].label;
      if (name.size() > length && rest_.starts_with(name) &&
          rest_.substr(name.size(), 1).find_first_not_of(" \t+-*=") != 0) {
        best = index;
        length = name.size();
      }
    }
    rest_.remove_prefix(length);
    return best;
  }

  double number() {
    double value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (error != std::errc() || !std::isfinite(value)) {
      std::vector<std::string> labels;
      std::ranges::transform(coefficients_, std::back_inserter(labels), &Coefficient::label);
      const std::string_view word = rest_.substr(0, rest_.find_first_of(" ="));
      const std::string hint = did_you_mean(word, labels);
      refuse(fmt::format(
          "the model has no coefficient '{}'{}", word,
          hint.empty() && !labels.empty() ? fmt::format("; they are named like '{}'", labels.front()) : hint));
    }
    rest_.remove_prefix(end - rest_.data());
    return value;
  }

  const std::string& text_;
  std::string_view rest_;
  std::span<const Coefficient> coefficients_;
};

/// The covariance of two equations' left sides.
double covariance_of(const Fitted& fitted, const Equation& a, const Equation& b) {
  double sum = 0;
  for (int i = 0; i < a.weights.size(); ++i) {
    for (int j = 0; j < b.weights.size() && a.weights[i] != 0; ++j) {
      if (b.weights[j] != 0) {
        sum += a.weights[i] * b.weights[j] * fitted.covariance_of(i, j);
      }
    }
  }
  return sum;
}

/// Keeps the equations that the earlier ones do not imply, by Gaussian elimination.
std::vector<Equation> independent(const std::vector<Equation>& equations) {
  std::vector<Equation> kept;
  std::vector<std::pair<std::ptrdiff_t, Equation>> reduced;
  for (const Equation& equation : equations) {
    Equation left = equation;
    double constants = std::fabs(left.constant);
    for (const auto& [pivot, earlier] : reduced) {
      const double factor = left.weights[pivot] / earlier.weights[pivot];
      add_scaled(left.weights, -factor, earlier.weights);
      left.constant -= factor * earlier.constant;
      constants += std::fabs(factor * earlier.constant);
    }
    if (norm(left.weights) > 1e-12 * norm(equation.weights)) {
      const auto largest = std::ranges::max_element(left.weights, {}, [](double weight) { return std::fabs(weight); });
      reduced.emplace_back(largest - left.weights.begin(), left);
      kept.push_back(equation);
    } else if (std::fabs(left.constant) > 1e-12 * constants) {
      throw InputError("the hypotheses contradict each other");
    }
  }
  return kept;
}

}  // namespace

std::vector<Equation> parse_equations(const std::string& text, std::span<const Coefficient> coefficients) {
  return EquationReader(text, coefficients).read();
}

WaldTest wald_test(const Fitted& fitted, std::span<const std::string> hypotheses) {
  const std::vector<Coefficient>& coefficients = fitted.summary.coefficients;
  std::vector<Equation> equations;
  for (const std::string& text : hypotheses) {
    std::ranges::move(parse_equations(text, coefficients), std::back_inserter(equations));
  }
  equations = independent(equations);
  if (equations.empty()) {
    throw InputError("the hypotheses say nothing about any coefficient");
  }
  Vector gaps;
  for (const Equation& equation : equations) {
    gaps.push_back(equation.constant);
    for (std::size_t i = 0; i < coefficients.size(); ++i) {
      if (equation.weights[i] != 0 && (!coefficients[i].std_error || fitted.covariance.empty() ||
                                       !std::ranges::binary_search(fitted.covered, static_cast<int>(i)))) {
        throw InputError(fmt::format("{} has no standard error, so it cannot be tested", coefficients[i].label));
      }
      gaps.back() += equation.weights[i] * coefficients[i].estimate;
    }
  }
  Matrix covariance(static_cast<int>(equations.size()));
  for (int j = 0; j < covariance.size(); ++j) {
    for (int i = 0; i < covariance.size(); ++i) {
      covariance(i, j) = covariance_of(fitted, equations[i], equations[j]);
    }
  }
  if (!cholesky(covariance)) {
    throw InputError(
        "the covariance of these hypotheses is singular; test fewer of them, or use more groups or replicates");
  }
  solve_lower(covariance, gaps);
  const double statistic = dot(gaps, gaps);
  return {statistic, covariance.size(), chi_squared_tail(statistic, covariance.size())};
}

}  // namespace cumix
