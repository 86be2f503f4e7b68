#pragma once

#include <string>
#include <vector>

namespace cumix {

/// A family or a gate of the caller's own, as cumix/extension.hpp makes it.
struct Family;
using Extensions = std::vector<const Family*>;

/// One response, and how each component describes it.
struct Response {
  std::string formula;  ///< `y ~ x`: the response and its first parameter's predictor.
  std::vector<std::string> families{
      "normal"};  ///< One for all components, or one for each. `uniform(0,10)` has bounds.
  /// Predictors of other parameters, as `sigma ~ x`, or of some components only, as `mu[2] ~ 1`. The default is `~ 1`.
  std::vector<std::string> params;
  std::vector<std::string> links;  ///< Other links than the family's, as `mu=identity` or `p[2]=probit`.
  /// For `mvnormal` and `mvt`: `full`, which is the default, `diagonal`, `spherical` or `tied`. That of the last
  /// response which has one is also that of Description::covariate_density.
  std::string covariance = {};
};

/// As Description::k, has the number chosen by splitting and merging, up to `k_max` if that is given.
inline constexpr int automatic_k = -1;

/// What to fit.
struct Description {
  std::vector<Response> responses;  ///< Independent within a component.
  int k = 2;                        ///< The number of components, or `automatic_k`.
  std::string gate = "~ 1";         ///< The predictor of the mixing weights' logits, against component 1.
  std::string weights;              ///< A column of case weights, used without rescaling; or empty.
  std::string group;                ///< A column whose equal values mark rows that share a component; or empty.
  std::string known;                ///< A column with each row's component, missing where it is not known; or empty.
  std::vector<std::string> logits;  ///< Predictors of single logits in place of `gate`, as `logit[3] ~ w`.
  int k_max = 0;  ///< If above `k`, every number of components up to it is fitted, and the best is returned.
  /// Values that get a point mass each. These are further components, numbered from `k` + 1.
  std::vector<double> inflate;
  /// From 0 to under 1. So much of the entropy of the mixing weights is added to the mean negative log-likelihood,
  /// which empties surplus components.
  double entropy = 0;
  /// For a maximum a posteriori fit: `default`, or strengths as in `mean=0.01,covariance=0.01,scale=0.01,weights=2`.
  std::string prior = {};
  std::string gate_function = {};  ///< The name of a gate among the extensions, in place of the softmax.
  Extensions extensions = {};      ///< What `families` and `gate_function` may name, besides what is built in.
  /// Each defines a term for formulas by its hidden widths and options, as `body=64,64,32,activation=tanh`.
  std::vector<std::string> networks = {};
  /// For a cluster-weighted model: the covariates that have a density in each component, as `x1 + x2 + poisson(n)`.
  std::string covariate_density = {};
};

}  // namespace cumix
