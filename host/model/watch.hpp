#pragma once

#include <cfenv>
#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <thread>

#include "cumix/options.hpp"
#include "kernels/cluster/ranks.hpp"
#include "kernels/cuda/backend.hpp"

namespace cumix {

class Checkpoint;

/// Lasts for one call of the public API. It tells the caller and their profiler of the stages, and knows whether they
/// have asked to stop. Meanwhile floating-point arithmetic has its defaults, whatever traps or rounding the caller set.
class Watch {
 public:
  explicit Watch(const char* call, std::function<bool(const Progress&)> listener = {});
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch();

  void announce(double fraction, std::string stage);
  /// Within the stage.
  void move_to(double fraction);
  /// Repeats the latest news if the listener has heard nothing for a while. Only the calling thread ever tells them.
  void poll();

  [[nodiscard]] bool stopped() const { return ranks->size() > 1 ? ranks->stopped() : stopped_; }
  /// For work that has no partial result.
  void throw_if_stopped() const;

  Ranks* ranks = &Ranks::alone();  ///< Those that share the call.
  Checkpoint* checkpoint = nullptr;

 private:
  void tell();

  std::function<bool(const Progress&)> listener_;
  std::thread::id thread_ = std::this_thread::get_id();
  std::chrono::steady_clock::time_point due_;
  Progress latest_;
  bool stopped_ = false;
  std::fenv_t callers_environment_{};
  cuda::ProfileRange call_;
  std::optional<cuda::ProfileRange> stage_;
};

}  // namespace cumix
