#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace cumix {

/// Where and how precisely to compute.
struct Resources {
  std::string device = "auto";       ///< Also `cpu`, `cuda` or `cuda:1`. A GPU that is not there is an error.
  int threads = 0;                   ///< 0 takes all cores. Results do not depend on it.
  std::string precision = "double";  ///< `single` stores and multiplies in float, and still sums in double.

  /// Throws InputError for a value that is out of range.
  void validate() const;
};

struct Progress {
  std::string stage;
  double fraction = 0;  ///< Of the whole fit, roughly: from 0 to 1.
};

/// How to fit.
struct Options : Resources {
  std::string solver = "auto";  ///< Also `em` or `lbfgs`.
  int starts = 0;               ///< 0 chooses by the size of the problem.
  std::uint64_t seed = 1;
  int max_iterations = 2000;  ///< For one start, on the subsample and again on all rows.
  /// The fit has converged when a Newton step would raise the total log-likelihood by less than this.
  double tolerance = 1e-8;
  /// Standard errors of models with over 2,000 parameters take much time and memory, and need this.
  bool standard_errors = false;
  /// Called on the thread that fits, at each new stage. An exception from it ends the fit.
  std::function<void(const Progress&)> progress;

  /// Throws InputError for a value that is out of range.
  void validate() const;
};

}  // namespace cumix
