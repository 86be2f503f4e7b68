#pragma once

#include <memory>

#include "cumix/options.hpp"
#include "host/model/likelihood.hpp"

namespace cumix {

/// The rows of a fit, as those to train on and those to watch.
class Split {
 public:
  /// Holds out the share that the options ask for, in whole groups. `validation` has other rows to watch, or is null.
  /// It and the data must outlive this. Throws InputError if a side would be empty.
  Split(Likelihood& data, const Engine* validation, const Options& options);

  [[nodiscard]] Likelihood& training() const { return *training_; }

  /// Null if there are none.
  [[nodiscard]] const Engine* held_out() const { return held_out_; }
  [[nodiscard]] double held_out_weight() const { return held_out_weight_; }

 private:
  std::unique_ptr<Engine> taken_;
  std::unique_ptr<Engine> kept_;
  std::unique_ptr<Likelihood> of_kept_;
  Likelihood* training_;
  const Engine* held_out_;
  double held_out_weight_ = 0;
};

}  // namespace cumix
