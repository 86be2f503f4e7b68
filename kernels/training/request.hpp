#pragma once

#include <vector>

#include <memory>
#include "kernels/engine.hpp"
#include "kernels/training/rules.hpp"
#include "kernels/training/sparse_map.hpp"

namespace cumix {

/// theta'S theta / 2 + linear'theta + the sum of strength * |theta_group|. These are terms of the mean loss, so their
/// effect does not depend on the size of a batch.
struct LossPenalty {
  /// Off the diagonal it stands for its mirror image too. Entries for the same place add up.
  struct Entry {
    int row = 0;
    int column = 0;
    double value = 0;
  };
  struct Group {
    std::vector<int> parameters;
    double strength = 0;
  };

  /// S is positive semi-definite, and may be as stiff as it likes. Parameters that it couples form a block, which costs
  /// the square of its size in each step.
  std::vector<Entry> quadratic;
  std::vector<double> linear;  ///< By parameter, or empty.
  std::vector<Group> groups;   ///< Disjoint. A group has all of a block or none of it.
};

/// Adds up sums between the GPUs of several ranks.
class DeviceSummer {
 public:
  virtual ~DeviceSummer() = default;

  /// Every rank queues the same calls. The sums are on its device, and `stream` is a cudaStream_t.
  virtual void queue(double* sums, std::size_t count, void* stream) = 0;
};

/// The mean loss is (entropy penalty - log-likelihood) / total_weight + penalty.
struct TrainingRequest {
  Layout layout;
  /// From theta to the layout's coefficients. That of a network is 0 or a copy of one parameter. Such parameters come
  /// last, and their only penalty is on the diagonal of S.
  SparseMap map;
  double total_weight = 0;  ///< Of the engine's rows.
  Row batch_rows = 32;      ///< See Batches.
  Optimiser optimiser;
  LossPenalty penalty;
  /// By parameter, or empty: each step also takes off learning rate * decay * theta, as in AdamW. It is no part of the
  /// loss. A block of the penalty has the least decay of its parameters.
  std::vector<double> decay;
  /// Engines on the same device, with the same slots and precision, that are evaluated after each epoch. They must
  /// outlive the Trainer.
  std::vector<const Engine*> watched;

  /// For a GPU that has a share of the rows: each epoch has so many batches, whose sums are added to the other ranks'.
  /// `total_weight` is then that of all.
  Row batches = 0;
  std::shared_ptr<DeviceSummer> summer = nullptr;
  std::vector<bool> summed = {};  ///< By watched engine: whether it too is a share.
};

}  // namespace cumix
