// Draws from three skewed regressions under a stick-breaking gate, checks the gradient, and fits them again.
// The argument, if any, is the device.

#include <cmath>
#include <cumix/cumix.hpp>
#include <exception>
#include <iostream>

#include "skew_normal.hpp"

int main(int count, char** words) try {
  const cumix::Description description{
      .responses = {{"y ~ x", {"skew_normal"}}},
      .k = 3,
      .gate = "~ x",
      .gate_function = "stick_breaking",
      .extensions = {cumix::make_family<SkewNormal>(), cumix::make_gate<StickBreaking>()}};
  const cumix::Model truth =
      cumix::define(description, {"xi[1]:x = 2", "alpha[1]:(Intercept) = 4", "xi[2]:(Intercept) = 8",
                                  "alpha[2]:(Intercept) = 3", "xi[3]:(Intercept) = -9", "xi[3]:x = -1",
                                  "alpha[3]:(Intercept) = 2", "logit[2]:x = 1", "logit[3]:x = -1"});

  std::vector<double> x(1500);
  for (std::size_t row = 0; row < x.size(); ++row) {
    x[row] = std::sin(static_cast<double>(row));
  }
  const cumix::Data covariates = cumix::Data().add_numbers("x", x);
  const cumix::Data data =
      cumix::Data().add_numbers("x", x).add_numbers("y", truth.simulate(&covariates).columns[1].values);

  cumix::Options options;
  options.starts = 8;
  options.device = count > 1 ? words[1] : "cpu";
  const cumix::Objective objective(data, description, options);
  const cumix::GradientCheck check = cumix::check_gradient(objective, objective.start());
  std::cout << "gradient " << (check.passed() ? "agrees" : "is wrong in " + objective.names()[check.worst]) << '\n';

  const cumix::Model fitted = cumix::fit(data, description, options);
  std::cout << fitted.summary_text();
  return check.passed() && fitted.summary().converged ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
