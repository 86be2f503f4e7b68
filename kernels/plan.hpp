#pragma once

#include <span>
#include <tuple>
#include <variant>
#include <vector>

#include "kernels/distribution/stage.hpp"
#include "kernels/layout.hpp"
#include "kernels/stages/assignment.hpp"
#include "kernels/stages/curvature.hpp"
#include "kernels/stages/entropy.hpp"
#include "kernels/stages/factor.hpp"
#include "kernels/stages/levels.hpp"
#include "kernels/stages/links.hpp"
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

/// Forward, it adds a network's outputs to their predictors. Backward, it takes the derivatives in those lines through
/// its layers, and adds the gradient of its coefficients.
struct NetworkStep {
  int network = 0;
  int scratch =
      0;  ///< The first of its lines. They last from one way to the other, and an engine uses them as it likes.
  double dropout = 0;
  bool backward = false;
};

/// Adds the indexed terms that share a slot of levels to their predictors.
struct LookupStep {
  int level_slot = 0;
  int levels = 0;
  std::vector<Lookup> lookups;
};

/// Forms sums by level, in double and in an order that the rows fix. Rows without a level or a weight add nothing,
/// whatever they hold. No other step writes the same sums.
struct LevelStep {
  int level_slot = 0;
  int levels = 0;
  std::vector<LevelSum> sums;
};

/// Runs a family. The engine fills in the stage's smoothing.
struct FactorStep {
  const Family* family = nullptr;
  FactorStage stage;
};

/// The forms of one vector.
struct FormStep {
  enum class Task : std::uint8_t {
    values,  ///< Writes each member's line, using value_scratch lines from `scratch` on.
    sums,    ///< Adds the sums of one member after another to those from `out` on, using panel_rows `scratch` lines.
    slopes,  ///< Adds their derivatives by y to the lines from `out` on.
  };

  Task task = Task::values;
  FormShape shape;
  std::vector<FormMember> members;
  int out = 0;
  int scratch = 0;

  /// Room for two of the widest vectors of each coordinate.
  static int value_scratch(const FormShape& shape) { return divide_up(shape.dimension, 8); }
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

/// Copies `count` slots to lines. A negative slot stands for the `filler`.
struct LoadStep {
  int first_slot = 0;
  int count = 0;
  int first_line = 0;
  int filler = 1;
};

/// Writes the set's key.uniform(index), where the index is that of the row, or of its group if the layout is grouped.
struct UniformStep {
  int line = 0;
};

/// Adds a product to one slot of the table, for each row of a group.
struct GroupSum {
  static constexpr int none = -1;
  int table_slot = 0;
  int line = none;   ///< None stands for the row's weight.
  int slot = none;   ///< None stands for 1.
  int guard = none;  ///< Rows in which this line is not positive add nothing, whatever the product.
  bool first_row_only = false;

  /// For one row, in plain numbers.
  template <class Data, class Work, class Real>
  [[nodiscard]] CUMIX_LANE Real term(Data data, Work work, Real weight) const {
    const Real product = (line == none ? weight : work[line]) * (slot == none ? Real(1) : data[slot]);
    return guard == none || work[guard] > 0 ? product : 0;
  }
};

/// Sums are in double and in an order that the rows fix. The table starts at zero.
struct ScatterStep {
  std::vector<GroupSum> sums;
};

/// Copies the first `count` slots of each row's group from the table to lines. Writes 1 to line `lead` in the first row
/// of a group, and 0 in the others.
struct GatherStep {
  int count = 0;
  int first_line = 0;
  int lead = 0;
};

struct DistributionStep {
  DistributionStage stage;
  std::vector<DistributionPart> parts;
};

using Step =
    std::variant<ForwardStep, BackwardStep, FactorStep, TotalStep, CrossStep, LoadStep, UniformStep, ScatterStep,
                 GatherStep, DistributionStep, LookupStep, LevelStep, FormStep, NetworkStep, StageStep<ProfileStage>,
                 StageStep<BareMixStage>, StageStep<SoftmaxStage>, StageStep<ScaleStage>, StageStep<GateStage>,
                 StageStep<MixStage>, StageStep<GradientStage>, StageStep<LikelihoodStage>, StageStep<ClusterStage>,
                 StageStep<TallyStage>, StageStep<MomentStage>, StageStep<PairStage>, StageStep<LinkStage>,
                 StageStep<ChainStage>, StageStep<KnownStage>, StageStep<DrawStage>, StageStep<HardenStage>,
                 StageStep<GivenStage>, StageStep<ExclusiveStage>, StageStep<EntropyStage>>;

enum class Tallies : std::uint8_t { none, brief, all };

/// What to sum besides the log-likelihood and its gradient. With anything more, the gradient of networks is left at 0.
struct SumRequest {
  Curvature curvature = Curvature::none;
  Tallies tallies = Tallies::none;
  bool intercepts_only = false;  ///< For scoring: each block is cut to its first entry, the sum of the weights.
  Assignment assignment = Assignment::posterior;  ///< Any other rules out observed and outer curvature.
  bool dropout = false;                           ///< Networks drop units, by each set's key.

  bool operator==(const SumRequest&) const = default;
  friend bool operator<(const SumRequest& a, const SumRequest& b) {
    return std::tie(a.curvature, a.tallies, a.intercepts_only, a.assignment, a.dropout) <
           std::tie(b.curvature, b.tallies, b.intercepts_only, b.assignment, b.dropout);
  }
};

/// A term of the curvature between predictors a and b, with 1 + columns rows for a, stored row by row.
struct CurvatureBlock {
  int a = 0;
  int b = 0;
  int offset = 0;
  bool symmetric = false;  ///< If so, only its lower triangle is stored.
};

/// The M-step weights W of one indexed term with values v, summed by level. Line j of these sums, for level l, is at
/// offset + j * levels + l. Line 0 is the sum of W v^2. A predictor's first indexed term has more: line 1 is the sum of
/// W v, and, unless the request is for intercepts only, line 2 + c is that of W v x for column c of its own
/// block, also in a first logit that is given the curvature block of the second. A binned term has three lines wherever
/// it stands, and its line 2 is the sum of v times the weighted posterior.
struct LevelSums {
  int predictor = 0;
  int term = 0;
  int offset = 0;
  int lines = 1;
};

/// Where the sums of one coefficient set are. The log-likelihood is at 0.
struct SumIndex {
  static constexpr int gradient = 1;
  int size = 0;
  int tallies = 0;
  int tallies_per_component = 0;
  /// Scoring has one block for each predictor, in order; of a form, only for the first mean. There a gate's first
  /// logit, if it has no columns, is given the block of the second. Other kinds have each unordered pair once, or with
  /// groups in two terms.
  std::vector<CurvatureBlock> curvature;
  /// For scoring, by predictor and then by term. A layout with indexed terms has no other kind of curvature.
  std::vector<LevelSums> levels;
  /// If the layout has that penalty: the weighted sum over the rows of -sum_k pi_k log pi_k.
  int entropy = -1;
  std::vector<int> forms;  ///< By Form: where the sums of its members start.
  int rows = -1;           ///< See plan_bare_sums.
  /// For scoring, by predictor: if it is the first of a family with statistics, where their sums start. Empty if no
  /// family has any.
  std::vector<int> statistics;

  [[nodiscard]] int tally(int component, Tally which) const {
    return tallies + component * tallies_per_component + static_cast<int>(which);
  }
};

/// A number to write for each row.
struct Output {
  enum class Kind : std::uint8_t {
    log_density,  ///< In a grouped layout, that of the row's group; and so on for the next two.
    cluster,
    posterior,           ///< Of component `index`.
    gate,                ///< Likewise.
    drawn_cluster,       ///< A component drawn from the gate, for the row or its group. Functional::draw uses it.
    parameter,           ///< Of predictor `index`, on its natural scale.
    predictor,           ///< The value of one that no factor has.
    slot,                ///< What slot `index` holds.
    component_mean,      ///< Of factor `index`.
    component_variance,  ///< Likewise.
    mean,                ///< Of response `index`, over the whole mixture.
    variance,            ///< Likewise.
    functional,          ///< Likewise.
  };
  Kind kind = Kind::log_density;
  int index = 0;
  Functional functional = Functional::cdf;
  double probability = 0;
  int column = 0;  ///< Of a response that has several.

  [[nodiscard]] bool needs_posterior() const { return kind <= Kind::posterior; }
  [[nodiscard]] bool needs_response() const {
    return needs_posterior() || (kind == Kind::functional && functional <= Functional::crps);
  }
};

/// With groups, an engine takes some whole groups at a time, with a table of `table_slots` sums for each. It runs
/// `first_sweep` on their rows, then `steps` on their rows, and then `table_steps` on the table, as if its slots were
/// stored rows with their weights in slot `table_weight`.
struct PassPlan {
  Layout layout;
  int lines = 0;
  std::vector<Step> steps;
  SumRequest request;             ///< For a plan of sums.
  SumIndex sums;                  ///< Likewise; its size is 0 in a plan of outputs.
  std::vector<int> output_lines;  ///< For a plan of outputs: where each is once the steps have run.
  std::vector<Step> first_sweep;
  std::vector<Step> table_steps;  ///< Only loads, pairs, totals and crosses.
  int table_slots = 0;
  int table_weight = 0;
};

PassPlan plan_sums(const Layout& layout, SumRequest request);

/// Its gradient is that of half the weighted sum of squares of all predictors, by their intercepts, slopes and levels.
/// The layout needs only predictors and networks.
PassPlan plan_squares(const Layout& layout);

/// Whether the model only clusters: its components are nothing but one falling form, and its gate is constant. The
/// request must not need more of a row than its posteriors.
bool is_bare(const Layout& layout, SumRequest request);

/// A shorter plan for that case, in which each form's constant includes minus the log of its weight. It has room for
/// all the same sums, but writes only the log-likelihood, the gradient by the forms and their own sums. Those give the
/// rest; but if the rows are `weighted`, it also writes the `rows` tallies, one after the other, from SumIndex::rows
/// on.
PassPlan plan_bare_sums(const Layout& layout, SumRequest request, bool weighted);
PassPlan plan_outputs(const Layout& layout, std::span<const Output> outputs);

/// Its outputs are the derivatives of the weighted log-likelihood by each column of the continuous responses, which are
/// listed in ascending order. Each is divided by its response's entry in `scales`.
PassPlan plan_slopes(const Layout& layout, std::span<const int> responses, std::span<const double> scales);

/// For rows whose first slots hold the predictors themselves, so that no coefficient is read. Its outputs are the log
/// density, the derivative of that by each predictor, and each posterior.
PassPlan plan_given_predictors(const Layout& layout);

}  // namespace cumix
