#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "cumix/data.hpp"
#include "cumix/description.hpp"
#include "cumix/error.hpp"
#include "cumix/options.hpp"
#include "cumix/predictions.hpp"
#include "cumix/summary.hpp"

namespace cumix {

struct Fitted;

/// A fitted model. It holds none of the training data and never changes, so copies are cheap and threads may share it.
class Model {
 public:
  explicit Model(std::shared_ptr<const Fitted> fitted);

  /// Throws InputError if the file is missing, damaged or from a later version of the format.
  static Model load(const std::filesystem::path& path);

  /// The file is either replaced whole or left as it was.
  void save(const std::filesystem::path& path) const;

  [[nodiscard]] const Description& description() const;
  [[nodiscard]] const Summary& summary() const;
  [[nodiscard]] std::string summary_text() const;
  [[nodiscard]] std::string summary_json() const;

  /// `what` lists any of `mean`, `sd`, `log_density`, `gate`, `posterior`, `cluster` and `parameters`. The data needs
  /// only the columns that those read. Predictions are computed in double.
  [[nodiscard]] Predictions predict(const Data& data, const std::vector<std::string>& what = {"mean"},
                                    const Resources& resources = {}) const;

 private:
  std::shared_ptr<const Fitted> fitted_;
};

/// Fits by maximum likelihood. Throws InputError for bad input, and NoFitError if no valid maximum exists. A fit that
/// did not converge is returned, and says so in its summary.
Model fit(const Data& data, const Description& description, const Options& options = {});

struct DeviceInfo {
  std::string name;  ///< As Resources::device takes it.
  std::string details;
  bool available = true;  ///< If not, `details` says why.
};

/// The CPU, and then each GPU, or one entry `cuda` that is not available.
std::vector<DeviceInfo> devices();

std::string_view version();

}  // namespace cumix
