#pragma once

#include <span>
#include <variant>
#include <vector>

#include "kernels/layout.hpp"
#include "kernels/stages/curvature.hpp"
#include "kernels/stages/factor.hpp"
#include "kernels/stages/mixing.hpp"

// A pass as a list of steps, worked out once for every engine. An engine runs the steps in order on each tile of rows,
// over `lines` lines of scratch, of which the first hold the predictors.

namespace cumix {

/// Writes the predictors of one block: line = intercept + x'slopes.
struct ForwardStep {
  int block = 0;
  std::vector<int> predictors;
};

/// Adds each of those lines to the gradient of its intercept, and its products with the columns to that of its slopes.
struct BackwardStep {
  int block = 0;
  std::vector<int> predictors;
};

/// Runs a family. The engine fills in the stage's smoothing.
struct FactorStep {
  const Family* family = nullptr;
  FactorStage stage;
};

/// Calls each stage as stage(work, weight), with weight 0 in padding rows. Unless `ordered`, they are independent.
template <class Stage>
struct StageStep {
  std::vector<Stage> stages;
  bool ordered = false;
};

/// Adds `count` lines, each summed over the rows, to the sums from `out` on.
struct TotalStep {
  int first_line = 0;
  int count = 0;
  int out = 0;
};

/// Runs the products, which write consecutive lines, and then adds the sum over rows of product i times line
/// first_weight + j to sums[out + j * out_stride + i].
struct CrossStep {
  std::vector<ProductStage> products;
  int first_weight = 0;
  int weights = 0;
  int out = 0;
  int out_stride = 0;
};

using Step = std::variant<ForwardStep, BackwardStep, FactorStep, TotalStep, CrossStep, StageStep<GateStage>,
                          StageStep<MixStage>, StageStep<GradientStage>, StageStep<LikelihoodStage>,
                          StageStep<ClusterStage>, StageStep<TallyStage>, StageStep<MomentStage>, StageStep<PairStage>>;

enum class Tallies : std::uint8_t { none, brief, all };

/// What to sum besides the log-likelihood and its gradient.
struct SumRequest {
  Curvature curvature = Curvature::none;
  Tallies tallies = Tallies::none;
  bool intercepts_only = false;  ///< For scoring: each block is cut to its first entry, the sum of the weights.

  auto operator<=>(const SumRequest&) const = default;
};

/// The curvature between predictors a and b, with 1 + columns rows for a. If both read one block it is symmetric, and
/// holds the lower triangle row by row; otherwise all of it, row by row.
struct CurvatureBlock {
  int a = 0;
  int b = 0;
  int offset = 0;
};

/// Where the sums of one coefficient set are. The log-likelihood is at 0.
struct SumIndex {
  static constexpr int gradient = 1;
  int size = 0;
  int tallies = 0;
  int tallies_per_component = 0;
  /// Scoring has one block for each predictor, in order. There a gate's first logit, if it has no columns, is given
  /// the block of the second. Other kinds have each unordered pair once.
  std::vector<CurvatureBlock> curvature;

  [[nodiscard]] int tally(int component, Tally which) const {
    return tallies + component * tallies_per_component + static_cast<int>(which);
  }
};

/// A number to write for each row.
struct Output {
  enum class Kind : std::uint8_t {
    log_density,
    cluster,
    posterior,  ///< Of component `index`.
    gate,       ///< Likewise.
    parameter,  ///< Of predictor `index`, on its natural scale.
    mean,       ///< Of response `index`, over the whole mixture.
    variance,   ///< Likewise.
  };
  Kind kind = Kind::log_density;
  int index = 0;

  [[nodiscard]] bool needs_response() const { return kind <= Kind::posterior; }
};

struct PassPlan {
  Layout layout;
  int lines = 0;
  std::vector<Step> steps;
  SumRequest request;             ///< For a plan of sums.
  SumIndex sums;                  ///< Likewise; its size is 0 in a plan of outputs.
  std::vector<int> output_lines;  ///< For a plan of outputs: where each is once the steps have run.
};

PassPlan plan_sums(const Layout& layout, SumRequest request);
PassPlan plan_outputs(const Layout& layout, std::span<const Output> outputs);

}  // namespace cumix
