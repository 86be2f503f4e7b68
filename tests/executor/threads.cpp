#include <algorithm>
#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <span>

#include "tests/executor/executor.hpp"
#include "tests/executor/sanitizers.hpp"

// Each thread of a block is a fiber that runs until its next barrier. ThreadSanitizer sees the fibers as threads that
// are ordered only by the barriers, and by the start and end of a block.

namespace cumix::executor {

Position position;

namespace {

namespace context = boost::context;

constexpr std::size_t warp_lanes = 32;
constexpr std::size_t max_threads = 1024;
constexpr std::size_t stack_bytes = 256 << 10;

enum class State : std::uint8_t { ready, at_warp_barrier, at_block_barrier, finished };

struct Copy {
  void* to;
  const void* from;
  std::size_t bytes;
};

/// A stack to switch to.
struct Side {
  context::fiber fiber;
  void* sanitizer_fiber = nullptr;
  const void* stack = nullptr;
  std::size_t stack_size = 0;
};

struct Thread : Side {
  unsigned index = 0;
  State state = State::finished;
  unsigned warp_barriers = 0;
  unsigned block_barriers = 0;
  std::vector<Copy> copies;
};

struct Scheduler {
  Side host;
  std::vector<std::unique_ptr<Thread>> threads;
  Thread* running = nullptr;
  const void* kernel = nullptr;
  const std::function<void()>* body = nullptr;
  std::size_t shared_bytes = 0;
  std::uint64_t random = 1;

  // Addresses that stand for events. A thread may reach its next barrier before another has left this one, so
  // consecutive barriers take turns between two.
  char block_start = 0;
  char block_end = 0;
  char block_barrier[2] = {};
  char warp_barrier[max_threads / warp_lanes][2] = {};
};

/// Never destroyed: that would unwind the fibers' stacks behind the sanitizers' backs.
Scheduler& scheduler = *new Scheduler;

/// Returns when the other side switches back.
void switch_to(Side& side) {
  void* fake_stack = nullptr;
  tell(__sanitizer_start_switch_fiber, &fake_stack, side.stack, side.stack_size);
  tell(__tsan_switch_to_fiber, side.sanitizer_fiber, __tsan_switch_to_fiber_no_sync);
  side.fiber = std::move(side.fiber).resume();
  tell(__sanitizer_finish_switch_fiber, fake_stack, nullptr, nullptr);
}

[[noreturn]] void serve(Thread& thread, context::fiber&& host) {
  scheduler.host.fiber = std::move(host);
  tell(__sanitizer_finish_switch_fiber, nullptr, &scheduler.host.stack, &scheduler.host.stack_size);
  while (true) {
    tell(__tsan_acquire, &scheduler.block_start);
    (*scheduler.body)();
    if (!thread.copies.empty()) {
      violation("a thread ended without waiting for its asynchronous copies");
    }
    tell(__tsan_release, &scheduler.block_end);
    thread.state = State::finished;
    switch_to(scheduler.host);
  }
}

void add_thread() {
  Thread& thread = *scheduler.threads.emplace_back(std::make_unique<Thread>());
  thread.index = scheduler.threads.size() - 1;
  context::protected_fixedsize_stack allocator(stack_bytes);
  const context::stack_context stack = allocator.allocate();
  thread.stack = static_cast<char*>(stack.sp) - stack.size;
  thread.stack_size = stack.size;
  thread.sanitizer_fiber = tell(__tsan_create_fiber, 0);
  thread.fiber = context::fiber(std::allocator_arg, context::preallocated(stack.sp, stack.size, stack), allocator,
                                [&thread](context::fiber&& host) -> context::fiber { serve(thread, std::move(host)); });
}

template <class T>
void shuffle(std::vector<T>& values) {
  for (std::size_t left = values.size(); left > 1; --left) {
    scheduler.random = scheduler.random * 6364136223846793005 + 1442695040888963407;
    std::swap(values[left - 1], values[(scheduler.random >> 33) % left]);
  }
}

using Group = std::span<const std::unique_ptr<Thread>>;

/// Threads that have finished count as having arrived.
void open_barrier(Group group, State barrier, std::vector<Thread*>& ready) {
  const auto arrived = [&](const auto& thread) { return thread->state == barrier || thread->state == State::finished; };
  if (!std::ranges::all_of(group, arrived)) {
    return;
  }
  for (const auto& thread : group) {
    if (thread->state == barrier) {
      thread->state = State::ready;
      ready.push_back(thread.get());
    }
  }
}

void run_block(Group block) {
  std::vector<Thread*> ready;
  ready.reserve(block.size());
  for (const auto& thread : block) {
    thread->state = State::ready;
    thread->warp_barriers = thread->block_barriers = 0;
    ready.push_back(thread.get());
  }
  std::memset(position.shared_memory, 0xff, scheduler.shared_bytes);
  tell(__tsan_release, &scheduler.block_start);
  while (!ready.empty()) {
    shuffle(ready);
    for (Thread* thread : ready) {
      scheduler.running = thread;
      position.thread = {thread->index, 0, 0};
      switch_to(*thread);
    }
    ready.clear();
    open_barrier(block, State::at_block_barrier, ready);
    for (std::size_t first = 0; first < block.size(); first += warp_lanes) {
      open_barrier(block.subspan(first, std::min(warp_lanes, block.size() - first)), State::at_warp_barrier, ready);
    }
  }
  if (std::ranges::any_of(block, [](const auto& thread) { return thread->state != State::finished; })) {
    violation("the threads of a block wait at different kinds of barrier");
  }
  tell(__tsan_acquire, &scheduler.block_end);
}

void wait_at(State barrier, void* event) {
  tell(__tsan_release, event);
  scheduler.running->state = barrier;
  switch_to(scheduler.host);
  tell(__tsan_acquire, event);
}

}  // namespace

void run_grid(const void* kernel, dim3 blocks, int threads, std::size_t shared_bytes,
              const std::function<void()>& thread_body) {
  while (scheduler.threads.size() < threads) {
    add_thread();
  }
  scheduler.host.sanitizer_fiber = tell(__tsan_get_current_fiber);
  scheduler.kernel = kernel;
  scheduler.body = &thread_body;
  scheduler.shared_bytes = shared_bytes;
  const std::unique_ptr<std::byte[]> shared = std::make_unique<std::byte[]>(shared_bytes);
  std::vector<uint3> order(static_cast<std::size_t>(blocks.x) * blocks.y * blocks.z);
  for (unsigned index = 0; index < order.size(); ++index) {
    order[index] = {index % blocks.x, index / blocks.x % blocks.y, index / blocks.x / blocks.y};
  }
  shuffle(order);
  for (const uint3 block : order) {
    position = {{}, block, dim3(threads), blocks, shared.get()};
    run_block(Group(scheduler.threads).first(threads));
  }
}

void warp_barrier() {
  Thread& thread = *scheduler.running;
  wait_at(State::at_warp_barrier, &scheduler.warp_barrier[thread.index / warp_lanes][thread.warp_barriers++ % 2]);
}

void block_barrier() {
  wait_at(State::at_block_barrier, &scheduler.block_barrier[scheduler.running->block_barriers++ % 2]);
}

// The sanitizers intercept memset and memcpy, and so see both ends of a copy as this thread's accesses.

void start_copy(void* shared, const void* global, std::size_t bytes) {
  if (reinterpret_cast<std::uintptr_t>(shared) % bytes != 0 || reinterpret_cast<std::uintptr_t>(global) % bytes != 0) {
    violation("an asynchronous copy is not aligned to its size");
  }
  std::memcpy(shared, global, bytes);  // A device may read at any time from now on.
  std::memset(shared, 0xff, bytes);
  scheduler.running->copies.push_back({shared, global, bytes});
  activity.last_async_kernel = scheduler.kernel;
}

void finish_copies() {
  for (const Copy& copy : scheduler.running->copies) {
    std::memcpy(copy.to, copy.from, copy.bytes);
  }
  scheduler.running->copies.clear();
}

}  // namespace cumix::executor
