#pragma once

#include <functional>
#include <memory>

#include "cumix/summary.hpp"
#include "host/model/likelihood.hpp"
#include "host/training/coach.hpp"
#include "host/training/regimen.hpp"

namespace cumix {

/// What the epochs from one start came to.
struct Descent {
  Vector theta;  ///< After the best epoch; empty if none had finite losses.
  int best_epoch = 0;
  std::vector<Epoch> history;
  Row undone = 0;
  bool out_of_patience = false;

  [[nodiscard]] const Epoch& best() const { return history[best_epoch]; }
};

/// A Trainer, and the loop over its epochs: the schedule, early stopping, and the best coefficients so far.
class Course {
 public:
  /// Trains on the objective's rows, and watches the held-out ones if there are any. Both must outlive it. The request
  /// needs only its batch size, optimiser, penalty and decay. The training loss is that of `measured`, a sample of the
  /// rows, if there is one.
  Course(const Likelihood& rows, TrainingRequest request, const Engine* held_out = nullptr, double held_out_weight = 0,
         const Likelihood* measured = nullptr);

  /// In one epoch.
  [[nodiscard]] Row steps() const { return coach_.batches().count; }

  /// Calls before(epoch), if it is given, for each epoch.
  Descent descend(const Vector& start, const Regimen& regimen, const std::function<void(int)>& before = {});

 private:
  [[nodiscard]] Epoch losses(const Standing& standing, double rate) const;

  const Likelihood& rows_;
  const Likelihood& measured_;
  double held_out_weight_;
  Coach coach_;
};

}  // namespace cumix
