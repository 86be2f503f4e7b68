#include "kernels/parallel.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <memory>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

// OpenMP does not suit a library here. Its runtime is shared with the program, whose settings make threads spin for
// milliseconds at each barrier: a search has thousands of short passes, and becomes tens of times slower when anything
// else wants a core. GCC's also hangs in the child of a fork.

namespace cumix {
namespace {

using Action = std::function<void(Row, int)>;

void relax() {
#ifdef __x86_64__
  __builtin_ia32_pause();
#elifdef __aarch64__
  asm volatile("isb");
#endif
}

/// Spins for some tens of microseconds, which bridges the gap between two passes, and then sleeps.
void await_change(const std::atomic<int>& value, int old) {
  for (int spin = 0; spin < 2000 && value == old; ++spin) {
    relax();
  }
  value.wait(old);
}

thread_local bool in_action = false;

/// The helpers of one calling thread. Each round offers seats, and a helper that wakes too late finds none.
class Pool {
 public:
  Pool() = default;
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;

  ~Pool() {
    closing_ = true;
    begin_round();
    helpers_.clear();
  }

  [[nodiscard]] bool inherited() const { return process_ != getpid(); }

  void run(Row count, int members, const Action& action) {
    const int seats = hire(members - 1);
    action_ = &action;
    count_ = count;
    members_ = seats + 1;
    next_ = 0;
    finished_ = 0;
    failed_ = false;
    seats_ = seats;
    begin_round();
    work(0);
    const int taken = seats - seats_.exchange(0);
    for (int finished = finished_; finished < taken; finished = finished_) {
      await_change(finished_, finished);
    }
    if (failed_) {
      std::rethrow_exception(std::exchange(failure_, nullptr));
    }
  }

 private:
  /// Returns how many of those wanted there are. No result depends on it, so a limit on threads is no error.
  int hire(int wanted) {
    try {
      while (std::ssize(helpers_) < wanted) {
        helpers_.emplace_back([this, seen = round_.load()] { help(seen); });
      }
    } catch (const std::system_error&) {
      return static_cast<int>(helpers_.size());
    }
    return wanted;
  }

  void begin_round() {
    ++round_;
    round_.notify_all();
  }

  void help(int seen) {
    while (!closing_) {
      await_change(round_, seen);
      seen = round_;
      int seat = seats_;
      while (seat > 0 && !seats_.compare_exchange_weak(seat, seat - 1)) {
      }
      if (seat > 0) {
        work(seat);
        ++finished_;
        finished_.notify_one();
      }
    }
  }

  /// Takes runs of indices, which get shorter toward the end.
  void work(int member) {
    in_action = true;
    try {
      for (Row first = next_; first < count_ && !failed_;) {
        const Row end = first + std::max<Row>(1, (count_ - first) / (4 * Row{members_}));
        if (next_.compare_exchange_weak(first, end)) {
          for (; first < end; ++first) {
            (*action_)(first, member);
          }
        }
      }
    } catch (...) {
      if (!failed_.exchange(true)) {
        failure_ = std::current_exception();
      }
    }
    in_action = false;
  }

  const pid_t process_ = getpid();
  const Action* action_ = nullptr;
  Row count_ = 0;
  int members_ = 1;
  std::exception_ptr failure_;
  std::atomic<bool> failed_ = false;
  std::atomic<bool> closing_ = false;
  alignas(64) std::atomic<int> round_ = 0;
  std::atomic<int> seats_ = 0;
  alignas(64) std::atomic<Row> next_ = 0;
  alignas(64) std::atomic<int> finished_ = 0;
  std::vector<std::jthread> helpers_;
};

/// The child of a fork has none of the helpers, and must not wait for them.
struct ClosePool {
  void operator()(const Pool* pool) const {
    if (!pool->inherited()) {
      delete pool;
    }
  }
};

Pool& own_pool() {
  thread_local std::unique_ptr<Pool, ClosePool> pool;
  if (!pool || pool->inherited()) {
    pool.reset(new Pool);
  }
  return *pool;
}

}  // namespace

int available_threads() {
  cpu_set_t allowed;
  const int cores = sched_getaffinity(0, sizeof(allowed), &allowed) == 0
                        ? CPU_COUNT(&allowed)
                        : static_cast<int>(std::thread::hardware_concurrency());
  int limit = 0;
  if (const char* const text = std::getenv("OMP_NUM_THREADS")) {
    std::from_chars(text, text + std::strlen(text), limit);
  }
  return std::max(1, limit > 0 ? std::min(limit, cores) : cores);
}

void share_out(Row count, int members, const Action& action) {
  if (members > 1 && count > 1 && !in_action) {
    own_pool().run(count, static_cast<int>(std::min<Row>(members, count)), action);
    return;
  }
  for (Row index = 0; index < count; ++index) {
    action(index, 0);
  }
}

void for_each_index(std::size_t count, double operations, int threads, const std::function<void(std::size_t)>& action) {
  share_out(static_cast<Row>(count), static_cast<double>(count) * operations < 40'000 ? 1 : threads,
            [&](Row index, int /*member*/) { action(index); });
}

}  // namespace cumix
