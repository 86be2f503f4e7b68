#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "cumix/data.hpp"
#include "cumix/description.hpp"
#include "cumix/effects.hpp"
#include "cumix/error.hpp"
#include "cumix/figure.hpp"
#include "cumix/frame.hpp"
#include "cumix/mixture_kernel.hpp"
#include "cumix/objective.hpp"
#include "cumix/options.hpp"
#include "cumix/predictions.hpp"
#include "cumix/summary.hpp"

namespace cumix {

struct Fitted;

/// A fitted model. It holds none of the training data and never changes, so copies are cheap and threads may share it.
class CUMIX_API Model {
 public:
  explicit Model(std::shared_ptr<const Fitted> fitted);

  /// Throws InputError if the file is missing, damaged or from a later version of the format.
  /// A model with families or a gate of the caller's own needs them again.
  static Model load(const std::filesystem::path& path, const Extensions& extensions = {});

  /// The file is either replaced whole or left as it was.
  void save(const std::filesystem::path& path) const;

  /// What the file holds, and back.
  [[nodiscard]] std::string serialise() const;
  static Model deserialise(std::string_view text, const Extensions& extensions = {});

  [[nodiscard]] const Description& description() const;
  [[nodiscard]] const Summary& summary() const;
  [[nodiscard]] std::string summary_text() const;
  [[nodiscard]] std::string summary_json() const;

  /// Of coefficients i and j of the summary; NaN if either has no standard error.
  [[nodiscard]] double covariance(std::size_t i, std::size_t j) const;
  [[nodiscard]] Frame covariance_table() const;

  /// Of each smooth and random effect. The table has bands at the summary's level.
  [[nodiscard]] const std::vector<PartialEffect>& effects() const;
  [[nodiscard]] Frame effects_table() const;

  /// The Wald test that all the hypotheses hold. Each is a linear equation in the coefficients' labels, such as
  /// `mu[1]:x = mu[2]:x`.
  [[nodiscard]] WaldTest test(const std::vector<std::string>& hypotheses) const;

  /// `what` lists words such as `mean`, `posterior` and `quantile:0.05`; docs/prediction.md has them all. The data
  /// needs only the columns that those read. Predictions are computed in double. The seed is for the residuals of
  /// counts.
  [[nodiscard]] Predictions predict(const Data& data, const std::vector<std::string>& what = {"mean"},
                                    const Resources& resources = {}, std::uint64_t seed = 1) const;

  /// The same as CSV, part by part, so that memory does not grow with the length of a file; unless the predictions are
  /// of groups. Returns the warnings. After an error, `out` may have the earlier rows.
  std::vector<std::string> predict_csv(const Data& data, std::ostream& out,
                                       const std::vector<std::string>& what = {"mean"}, const Resources& resources = {},
                                       std::uint64_t seed = 1) const;

  /// Draws responses for each row of the covariates, or for so many `rows`, reusing them in turn. The covariates may be
  /// null if the model has none. The columns are the covariates that it reads, its responses, and the component.
  [[nodiscard]] Frame simulate(const Data* covariates, std::int64_t rows = 0, std::uint64_t seed = 1,
                               const Resources& resources = {}) const;

  /// A row for each component but the point masses: its `entropy`, and as `kl[j]` its Kullback-Leibler divergence to
  /// component j. With covariates they are means over up to 2,000 rows, spread evenly over those given.
  [[nodiscard]] Frame divergences(const Data* covariates = nullptr, std::uint64_t seed = 1,
                                  const Resources& resources = {}) const;

  /// The pictures that apply to the model; those of rows only if there is data, which must have the responses. `along`
  /// names the covariates to draw curves along, which by default are the first few. The seed picks the rows to show.
  [[nodiscard]] Figures figures(const Data* data = nullptr, const std::vector<std::string>& along = {},
                                const Resources& resources = {}, std::uint64_t seed = 1) const;

  /// One HTML page that needs no other file, with the summary and those figures.
  [[nodiscard]] std::string report(const Figures& figures) const;

 private:
  std::shared_ptr<const Fitted> fitted_;
};

/// Fits by maximum likelihood. Throws InputError for bad input, and NoFitError if no valid maximum exists. A fit that
/// did not converge is returned, and says so in its summary.
CUMIX_API Model fit(const Data& data, const Description& description, const Options& options = {});

/// A model with given coefficients, each as `mu[1]:x = 2` on the link scale; the others are 0. Terms that learn from
/// data, such as factors, need the covariates.
CUMIX_API Model define(const Description& description, const std::vector<std::string>& values,
                       const Data* covariates = nullptr);

struct DeviceInfo {
  std::string name;  ///< As Resources::device takes it.
  std::string details;
  bool available = true;  ///< If not, `details` says why.
};

/// The CPU, and then each GPU, or one entry `cuda` that is not available.
CUMIX_API std::vector<DeviceInfo> devices();

CUMIX_API std::string_view version();

}  // namespace cumix
