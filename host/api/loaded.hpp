#pragma once

#include <memory>
#include <optional>

#include <algorithm>
#include "cumix/data.hpp"
#include "host/model/device.hpp"
#include "host/model/extremes.hpp"
#include "host/model/fixed.hpp"
#include "host/model/likelihood.hpp"
#include "host/model/specification.hpp"

namespace cumix {

/// One model on loaded rows, which must outlive it.
struct Posed {
  std::unique_ptr<Problem> problem;
  std::unique_ptr<Likelihood> objective;
  const Engine* validation = nullptr;           ///< The rows of Options::validation.
  std::unique_ptr<Problem> skeleton = nullptr;  ///< If it has networks or kernel terms; see Structure::skeleton.
};

/// A description compiled on data, with the rows in an engine. It no longer needs the data.
class Loaded {
 public:
  /// The description must outlive it, and so must the watch while a problem that it posed is searched. If `traced`, it
  /// fills in `table_rows` and `stored_rows`.
  Loaded(const Data& data, const Description& description, const Options& options, Watch& watch, bool traced = false);

  [[nodiscard]] Watch& watch() const { return *hardware_.watch; }

  [[nodiscard]] bool has_kernels() const {
    return std::ranges::any_of(design_.terms, [](const Terms& terms) { return !terms.stand_ins.empty(); });
  }

  /// The description with so many components before the point masses.
  [[nodiscard]] Posed pose(int components) const;
  /// A structure of the same design. Unless `with_start`, the columns of a given start are left out of it.
  [[nodiscard]] Posed pose(Structure structure, bool with_start) const;

  Row dropped_rows = 0;
  Row zero_weight_rows = 0;
  std::string degeneracy;          ///< See find_degeneracy. It is looked for unless `traced`.
  std::optional<Outlier> outlier;  ///< Likewise.
  std::string outlier_account;
  std::vector<Row> table_rows;   ///< Where each kept row is in the table; empty if all are kept.
  std::vector<Row> stored_rows;  ///< Which kept row each of the engine's is; empty without groups.

 private:
  const Description& description_;
  Hardware hardware_;
  bool sandwich_;
  Design design_;
  ColumnSums sums_;
  ColumnSums response_sums_;  ///< For a prior.
  Scaling scaling_;
  Ranges ranges_;
  std::optional<Storage> storage_;
  Weighting weighting_;
  std::unique_ptr<Engine> engine_;
  std::unique_ptr<Engine> validation_;
};

}  // namespace cumix
