#pragma once

#include <memory>

#include "host/model/likelihood.hpp"
#include "kernels/training/trainer.hpp"

namespace cumix {

/// For a problem that is not plain. The engine sums each batch, and the host takes the step, by the same rules as an
/// engine's own Trainer. It does so in orthonormal coordinates of the manifold's frame, which the rule's running means
/// keep from one point to the next. The likelihood must outlive it.
std::unique_ptr<Trainer> make_manifold_trainer(const Likelihood& rows, const TrainingRequest& request);

}  // namespace cumix
