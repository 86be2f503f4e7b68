#pragma once

#include <string_view>

#include "cumix/options.hpp"
#include "kernels/portable.hpp"
#include "kernels/training/rules.hpp"

namespace cumix {

enum class RateSchedule : std::uint8_t { plateau, constant, cosine, exponential };

/// Throws InputError with the name of the first of the options that is given, and then the reason.
void refuse_any(std::initializer_list<std::pair<std::string_view, bool>> options, std::string_view reason);

/// Throws InputError for a training option that is out of range or that the solver would ignore, and for other options
/// that a mini-batch solver cannot serve.
void check_training_options(const Options& options);

/// The batch size that was asked for, or else one that suits so many rows and parameters.
Row batch_rows_for(const Options& options, Row rows, int parameters);

/// Whether the solver takes mini-batches that a CPU would finish before a GPU had launched their kernels.
bool batches_too_small_for_gpu(const Options& options, Row rows, int coefficients);

/// The checked options of a mini-batch solver, with every default filled in.
struct Regimen {
  /// An epoch has so many steps.
  Regimen(const Options& options, Row steps);

  /// Whether the schedule ends at a low rate by itself, so that to run out of epochs is no failure.
  [[nodiscard]] bool anneals() const { return schedule >= RateSchedule::cosine; }

  /// For an epoch from 1, and before any cuts.
  [[nodiscard]] double rate_in(int epoch) const;

  [[nodiscard]] std::string_view schedule_name() const;

  RateSchedule schedule;
  double rate;
  int plateau_epochs;  ///< So many without a better training loss make a plateau.
  int epochs;
  int patience;  ///< 0 for no limit.
  std::uint64_t seed;
  bool overfits = false;  ///< The training loss never stops falling, so plateaus are those of the held-out loss.
};

Optimiser optimiser_for(const Options& options);
double weight_decay_for(const Options& options);

}  // namespace cumix
