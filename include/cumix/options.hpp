#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cumix/allocator.hpp"
#include "cumix/data.hpp"
#include "cumix/text_format.hpp"

namespace cumix {

struct Progress {
  std::string stage;
  double fraction = 0;  ///< Of the current fit, bootstrap or test, roughly: from 0 to 1.
};

/// Where and how precisely to compute, and how to read files.
struct CUMIX_API Resources {
  /// Also `cpu`, `cuda` or `cuda:1`. A GPU that is not there is an error. Data on a GPU is worked on there.
  std::string device = "auto";
  int threads = 0;  ///< 0 takes all cores. Results do not depend on it.
  /// `single` stores and multiplies in float, and still sums in double. `auto` is that for a fit with a network, and
  /// otherwise `double`.
  std::string precision = "auto";

  /// In bytes; 0 stands for the machine's memory. Rows that would not fit in it are kept in scratch files, in TMPDIR.
  std::uint64_t memory_limit = 0;

  /// A cudaStream_t of the GPU that is used. Work is queued on it, and so follows whatever wrote the data there.
  /// Without one, a call on GPU data first waits for the whole device. Either way a call returns when its work is done.
  void* stream = nullptr;
  std::shared_ptr<Allocator> allocator;

  /// Called on the caller's thread at each new stage, and between passes about 20 times a second. If it returns false,
  /// a fit winds down and returns the best that it has found, with a warning; other calls throw Cancelled. An exception
  /// from it ends the call at once.
  std::function<bool(const Progress&)> progress;

  TextFormat text_format;

  /// Throws InputError for a value that is out of range.
  void validate() const;
};

/// How to fit.
struct CUMIX_API Options : Resources {
  /// Also `em`, `plain_em`, `smem`, `cem`, `sem`, `lbfgs`, `cg`, `descent` or `trust_region`; or, to train on
  /// mini-batches, `sgd`, `adam`, `adamw`, `rmsprop`, `adagrad` or `adadelta`.
  std::string solver = "auto";
  int starts = 0;  ///< 0 chooses by the size of the problem.
  std::uint64_t seed = 1;
  int max_iterations = 2000;  ///< For one start, on the subsample and again on all rows.
  /// The fit has converged when a Newton step would raise the total log-likelihood by less than this.
  double tolerance = 1e-8;
  /// Standard errors of models with over 1,500 parameters, and of vectors on large data, are slow and need this.
  bool standard_errors = false;
  bool trace = false;  ///< Keeps the log-likelihood of each iteration in the summary.

  /// At most one start may be given. It is then the only one, unless `starts` asks for more.
  std::string start_labels;                   ///< A column of components.
  std::vector<std::string> start_posteriors;  ///< A column for each component.
  std::filesystem::path start_model;          ///< A model file with as many components.
  /// Components, from 1, that stay as they are in `start_model`, but for their weights. That may then have fewer.
  std::vector<int> freeze;

  double min_weight = 0;          ///< Components under this mixing weight are removed, one at a time, with a warning.
  std::string criterion = "bic";  ///< Chooses among a range of k. Also `aic`, `icl`, or `cv` for cross-validation.
  int folds = 5;

  std::string errors = "observed";  ///< Or `sandwich`, which is clustered by group.
  int bootstrap = 0;                ///< If not 0, errors and intervals come from so many replicates instead.
  double level = 0.95;              ///< Of the confidence intervals.
  int test_k = 0;  ///< If not 0, so many parametric bootstrap replicates test k components against k + 1.

  /// For the mini-batch solvers; the others refuse them. What is left unset suits the solver and the data.
  std::optional<int> epochs;
  std::optional<int> batch_size;  ///< In rows. A batch has whole groups, and then so many rows on average.
  std::optional<double> learning_rate;
  std::string schedule;                ///< Of the learning rate: `plateau`, `constant`, `cosine` or `exponential`.
  std::optional<double> momentum;      ///< For `sgd` and `rmsprop`, and as Adam's beta 1.
  std::optional<double> weight_decay;  ///< Of the standardised slopes.
  std::optional<double> clip;          ///< The greatest length of a batch's gradient; 0 for any.
  std::optional<int> patience;         ///< Training stops after so many epochs without a better loss; 0 for never.
  /// That loss is of held-out rows, given either a share of the data to hold out or other data with the same columns.
  std::optional<double> validation_split;
  std::optional<Data> validation;
  int ensemble = 1;  ///< So many fits of a model with a network, from different seeds, become one mixture.

  /// A file that keeps the fit's progress. The same call goes on from it, and ends as if it had never stopped.
  std::filesystem::path checkpoint;
  /// The address of an MPI_Comm, all of whose ranks make the call. They share out files, and each brings its own rows
  /// of data in memory. All get the same model, or the same error.
  const void* communicator = nullptr;

  /// Throws InputError for a value that is out of range.
  void validate() const;  // NOLINT(bugprone-derived-method-shadowing-base-method): it checks the base too.
};

}  // namespace cumix
