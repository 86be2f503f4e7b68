#pragma once

#include <atomic>
#include <functional>
#include <thread>
#include <vector>

#include "kernels/parallel.hpp"
#include "kernels/portable.hpp"

namespace cumix::cpu {

/// Threads that share jobs of a few microseconds, round after round.
///
/// A barrier for each round would wait for every thread, and so for the scheduler whenever another program has a core.
/// Here the leader takes jobs too, and waits only for those that another thread has begun. Each member starts with the
/// same jobs in every round, whose data is then in its own cache.
class Crew {
 public:
  /// A round's `task` tells its jobs what to do.
  using Job = std::function<void(int task, int index, int member)>;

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

  /// For the leader: runs job 0 to the last, for a task under 8. Returns false, perhaps before all are done, if one has
  /// thrown.
  [[nodiscard]] bool round(int task = 0) {
    if (members_ == 1) {
      for (int index = 0; index < jobs_; ++index) {
        job_(task, index, 0);
      }
      return true;
    }
    const Row call = (latest_ / tasks + 1) * tasks + task;
    call_.store(latest_ = call, std::memory_order_release);
    take_jobs(call, 0);
    for (const Progress& job : progress_) {
      wait_until([&] { return job.done.load(std::memory_order_acquire) == call || dismissed_; });
    }
    return !dismissed_;
  }

 private:
  static constexpr int tasks = 8;

  /// The latest calls for which a job was taken and done.
  struct alignas(64) Progress {
    std::atomic<Row> taken = 0;
    std::atomic<Row> done = 0;
  };

  Crew(int members, int jobs, const Job& job) : members_(members), jobs_(jobs), job_(job), progress_(jobs) {}

  void help(int member) {
    for (Row call = 0; !dismissed_; take_jobs(call, member)) {
      wait_until([&] { return call_.load(std::memory_order_acquire) != call || dismissed_; });
      call = call_.load(std::memory_order_acquire);
    }
  }

  /// Its own, and then any that are left. To look at another's costs that one a cache miss, so a helper that has only
  /// one job leaves the rest to the leader.
  void take_jobs(Row call, int member) {
    const int first = member * jobs_ / members_;
    for (int turn = 0; turn < (member > 0 && jobs_ == members_ ? 1 : jobs_); ++turn) {
      const int index = (first + turn) % jobs_;
      Progress& job = progress_[index];
      if (Row taken = job.taken.load(std::memory_order_relaxed);
          taken < call && job.taken.compare_exchange_strong(taken, call)) {
        job_(static_cast<int>(call % tasks), index, member);
        job.done.store(call, std::memory_order_release);
      }
    }
  }

  template <class Ended>
  static void wait_until(Ended ended) {
    constexpr int spins_before_yielding = 20'000;
    for (int idle = 0; !ended();) {
      if (idle < spins_before_yielding) {
        ++idle;
      } else {
        std::this_thread::yield();
      }
    }
  }

  const int members_;
  const int jobs_;
  const Job& job_;
  std::vector<Progress> progress_;
  std::atomic<int> arrived_ = 0;
  std::atomic<bool> dismissed_ = false;
  alignas(64) std::atomic<Row> call_ = 0;  ///< The round's number, from 1, times `tasks`, plus its task.
  alignas(64) Row latest_ = 0;             ///< The leader's copy.
};

}  // namespace cumix::cpu
