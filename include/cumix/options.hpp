#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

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
  double fraction = 0;  ///< Of the current fit, bootstrap or test, roughly: from 0 to 1.
};

/// How to fit.
struct Options : Resources {
  std::string solver = "auto";  ///< Also `em`, `plain_em`, `cem`, `sem` or `lbfgs`.
  int starts = 0;               ///< 0 chooses by the size of the problem.
  std::uint64_t seed = 1;
  int max_iterations = 2000;  ///< For one start, on the subsample and again on all rows.
  /// The fit has converged when a Newton step would raise the total log-likelihood by less than this.
  double tolerance = 1e-8;
  /// Standard errors of models with over 1,500 parameters take much time and memory, and need this.
  bool standard_errors = false;
  /// Called on the thread that fits, at each new stage. An exception from it ends the fit.
  std::function<void(const Progress&)> progress;
  bool trace = false;  ///< Keeps the log-likelihood of each iteration in the summary.

  /// At most one start may be given. It is then the only one, unless `starts` asks for more.
  std::string start_labels;                   ///< A column of components.
  std::vector<std::string> start_posteriors;  ///< A column for each component.
  std::filesystem::path start_model;          ///< A model file with as many components.

  double min_weight = 0;          ///< Components under this mixing weight are removed, one at a time, with a warning.
  std::string criterion = "bic";  ///< Chooses among a range of k. Also `aic`, `icl`, or `cv` for cross-validation.
  int folds = 5;

  std::string errors = "observed";  ///< Or `sandwich`, which is clustered by group.
  int bootstrap = 0;                ///< If not 0, errors and intervals come from so many replicates instead.
  double level = 0.95;              ///< Of the confidence intervals.
  int test_k = 0;  ///< If not 0, so many parametric bootstrap replicates test k components against k + 1.

  /// Throws InputError for a value that is out of range.
  void validate() const;
};

}  // namespace cumix
