#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cumix/array.hpp"
#include "cumix/description.hpp"
#include "cumix/options.hpp"

namespace cumix {

/// Where a MixtureKernel writes, with a row for each of its input. One without cells is left out.
struct KernelOutputs {
  OutputArray log_density;  ///< One column.
  OutputArray gradient;     ///< Of each row's log density by its predictors.
  OutputArray posterior;    ///< A column for each component.
};

/// The log density of a mixture whose predictors the caller has computed, as the outputs of their own network. Copies
/// share their scratch, and calls from several threads take turns.
class CUMIX_API MixtureKernel {
 public:
  /// It takes `k`, `inflate`, and each response's families and links from the description, and reads no formula. Of the
  /// resources it takes the threads, the stream, which must outlive it, and the allocator.
  explicit MixtureKernel(const Description& description, const Resources& resources = {});

  /// The predictors, which are on the link scale: each component's parameters, and then a logit for every component.
  /// For two normals: `mu[1]`, `sigma[1]`, `mu[2]`, `sigma[2]`, `logit[1]`, `logit[2]`.
  [[nodiscard]] const std::vector<std::string>& names() const;
  /// With the point masses.
  [[nodiscard]] int components() const;

  /// `responses` has a column for each, or the successes and the failures for a family that has trials. All arrays are
  /// on the host, or all on one GPU, and it computes there: in single precision if the predictors are floats. Throws
  /// InputError for a response that is missing or impossible. Where the predictors make every component's
  /// density overflow or underflow, the row's log density is not finite and its other outputs mean nothing.
  void evaluate(const Array& predictors, const Array& responses, const KernelOutputs& outputs) const;

 private:
  class State;
  std::shared_ptr<State> state_;
};

}  // namespace cumix
