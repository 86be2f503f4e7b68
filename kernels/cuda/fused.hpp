#pragma once

#include <optional>
#include <span>
#include <vector>

#include "kernels/cuda/store.hpp"
#include "kernels/cuda/training_kernels.hpp"
#include "kernels/families/list.hpp"

// What the fused kernels and their host code agree on.

namespace cumix::cuda {

/// A kernel for any families holds the code of all these, and needs the registers of the largest. The others have three
/// parameters, or long densities that gain little from fusing, and take the general path.
using FusedFamilies =
    families::List<families::Normal, families::Laplace, families::Poisson, families::Binomial, families::Bernoulli,
                   families::NegBinomial, families::Gamma, families::Logistic, families::Cauchy, families::Gumbel,
                   families::Lognormal, families::InverseGaussian, families::Weibull, families::ExponentialLaw,
                   families::Pareto, families::HalfNormal, families::HalfCauchy, families::Geometric>;

inline constexpr int max_fused_components = 8;
inline constexpr int max_fused_slots = 48;
/// In one launch. Their variants are among the kernel's parameters, which may take 4 KB.
inline constexpr int max_fused_sets = 512;

/// The padded model that a kernel is compiled for. Every predictor but the first logit reads every column.
/// Device code cannot take the address of a constant, so it calls the functions on a copy.
struct FusedShape {
  Precision precision = Precision::float64;
  int columns = 0;
  int components = 0;
  int data = 0;  ///< Slots of observed data, for all components together.

  static constexpr int parameters = 2;  ///< Of a component.

  /// The logits, and then each component's parameters.
  [[nodiscard]] CUMIX_LANE constexpr int lines() const { return (1 + parameters) * components; }
  [[nodiscard]] CUMIX_LANE constexpr int parameter_line(int component) const {
    return components + parameters * component;
  }

  /// The columns, the data, and the weight.
  [[nodiscard]] CUMIX_LANE constexpr int slots() const { return columns + data + 1; }

  /// Coefficients are ordered by column, with the intercept as column -1, and then by line.
  [[nodiscard]] CUMIX_LANE constexpr int coefficient(int column, int line) const {
    return (1 + column) * lines() + line;
  }
  [[nodiscard]] CUMIX_LANE constexpr int coefficients() const { return coefficient(columns, 0); }

  /// Sums are the log-likelihood and then the gradient, ordered likewise but without slopes for line 0.
  [[nodiscard]] CUMIX_LANE constexpr int gradient(int column, int line) const {
    return 1 + coefficient(column, line) - (column + 1);
  }
  [[nodiscard]] CUMIX_LANE constexpr int sums() const { return gradient(columns, 1); }
};

/// One launch: a block is one warp, and the grid's second dimension is the coefficient set.
struct FusedJob {
  const void* data = nullptr;
  Row data_stride = 0;
  Row rows = 0;
  const void* coefficients = nullptr;
  double smoothing = 0;
  Variants variants;
  int set_variants[max_fused_sets] = {};
  double* partials = nullptr;                 ///< By set, then sum, then block.
  int slots[max_fused_slots] = {};            ///< The store's slot for each of the shape's, or -1.
  int families[max_fused_components] = {};    ///< Index in FusedFamilies, or -1.
  int first_data[max_fused_components] = {};  ///< Among the shape's slots.
};

/// The batches of one launch of training steps, which are the first `rows` of the job's.
struct StepRun {
  int warps = 0;  ///< That take rows.
  int batch_rows = 0;
  int rows = 0;
};

/// The kernel of a pass, and that of training steps.
struct FusedKernel {
  FusedShape shape;
  bool normal_only = false;
  const void* function = nullptr;
  std::size_t shared_bytes = 0;
  void (*launch)(const Grid& grid, const FusedJob& job) = nullptr;
  const void* steps_function = nullptr;
  std::size_t steps_shared_bytes = 0;  ///< Besides `shared_bytes` for each warp that takes rows.
  void (*launch_steps)(const Grid& grid, const FusedJob& job, const StepJob& step, const StepRun& run) = nullptr;
};

/// Both list the cheapest shapes first.
std::span<const FusedKernel> normal_kernels();
std::span<const FusedKernel> builtin_kernels();

/// A plan's model in the terms of a kernel.
struct FusedModel {
  const FusedKernel* kernel = nullptr;
  std::vector<int> columns;  ///< The stored slots that any predictor reads, in order.
  std::vector<int> data;     ///< Likewise for the families.
};

/// The cheapest kernel that can run the plan, if any can.
std::optional<FusedModel> fuse(const PassPlan& plan, Precision precision);

/// With the rows and the families, and as yet no coefficients.
FusedJob describe_job(const Store& store, const Layout& layout, const FusedModel& model);

}  // namespace cumix::cuda
