#pragma once

#include <atomic>
#include <functional>
#include <thread>

#include "kernels/parallel.hpp"
#include "kernels/portable.hpp"

namespace cumix::cpu {

/// Threads that share jobs of a few microseconds, round after round.
///
/// A barrier for each round would wait for every thread, and so for the scheduler whenever another program has a core.
/// Here the leader takes jobs too, and waits only for those that another thread has begun.
class Crew {
 public:
  using Job = std::function<void(int index, int member)>;

  /// Calls lead(crew) once, while up to `members - 1` other threads help it. Members are numbered from 0. A round has
  /// `jobs` jobs. Rethrows an exception from any thread.
  static void run(int members, int jobs, const Job& job, const std::function<void(Crew&)>& lead) {
    Crew crew(members, jobs, job);
    for_each_index(members, 1e9, members, [&](std::size_t /*any*/) {
      const int member = crew.arrived_++;
      try {
        member == 0 ? lead(crew) : crew.help(member);
      } catch (...) {
        crew.dismissed_ = true;
        throw;
      }
      crew.dismissed_ = true;
    });
  }

  /// For the leader: runs job 0 to the last. Returns false, perhaps before all are done, if one has thrown.
  [[nodiscard]] bool round() {
    if (alone_) {
      for (int index = 0; index < jobs_; ++index) {
        job_(index, 0);
      }
      return true;
    }
    const Row end = offered_ += jobs_;
    work_until(0, [&] { return done_ == end || dismissed_; });
    return !dismissed_;
  }

 private:
  Crew(int members, int jobs, const Job& job) : alone_(members == 1), jobs_(jobs), job_(job) {}

  void help(int member) {
    work_until(member, [&] { return dismissed_.load(); });
  }

  template <class Ended>
  void work_until(int member, Ended ended) {
    constexpr int spins_before_yielding = 20'000;
    for (int idle = 0; !ended();) {
      if (Row ticket = taken_; ticket < offered_ && taken_.compare_exchange_weak(ticket, ticket + 1)) {
        job_(static_cast<int>(ticket % jobs_), member);
        ++done_;
        idle = 0;
      } else if (idle < spins_before_yielding) {
        ++idle;
      } else {
        std::this_thread::yield();
      }
    }
  }

  const bool alone_;
  const int jobs_;
  const Job& job_;
  std::atomic<int> arrived_ = 0;
  std::atomic<bool> dismissed_ = false;
  // Jobs since the first round.
  alignas(64) std::atomic<Row> offered_ = 0;
  std::atomic<Row> taken_ = 0;
  std::atomic<Row> done_ = 0;
};

}  // namespace cumix::cpu
