#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <functional>
#include <vector>

// Runs CUDA code on the host, for tests. It serves one host thread. See docs/gpu.md.

namespace cumix::executor {

// The cards that it pretends to have. They are small, so that small data needs several tiles and batches.
inline constexpr int device_count = 2;
inline constexpr int multiprocessors = 2;
inline constexpr int resident_blocks = 2;  ///< On each multiprocessor.
inline constexpr int cache_bytes = 256 << 10;
inline constexpr std::size_t memory_bytes = std::size_t{64} << 20;

/// What has been queued since a test last cleared it.
struct Activity {
  const void* last_async_kernel = nullptr;  ///< The last that ran an asynchronous copy.
  long kernels = 0;                         ///< Those that the host launched or recorded; not a graph's replays.
  long matrix_products = 0;                 ///< Likewise.
  long graphs = 0;                          ///< Replays.
  long transfers = 0;                       ///< Copies between the host and a device.
  long waits = 0;
  long device_waits = 0;  ///< Those for a whole device that the engine asked for.
  long bytes_to_host = 0;
  long bytes_to_device = 0;
  long streams = 0;  ///< Created.
};
extern Activity activity;

/// Ends the program: for what the documentation leaves undefined, and a real device might not notice.
[[noreturn]] void violation(const char* rule);

// Streams.

/// Checks the launch limits, and records a failure for cudaGetLastError.
void queue_kernel(const void* kernel, dim3 blocks, int threads, std::size_t shared_bytes, cudaStream_t stream,
                  std::function<void()> thread_body);

/// The work runs when the host next waits for the stream. If the stream is capturing, it goes to the graph instead.
cudaError_t queue(cudaStream_t stream, std::function<void()> work);

// Memory.

/// Null if the device is full. The memory is filled with NaN.
void* allocate(int device, std::size_t bytes);
bool release(void* memory);
std::size_t allocated_bytes(int device);

/// The device that has all of these bytes in one allocation, or -1.
int device_of(const void* first, std::size_t bytes);

/// Device memory can be touched only while one of these lives.
class DeviceAccess {
 public:
  DeviceAccess();
  DeviceAccess(const DeviceAccess&) = delete;
  DeviceAccess& operator=(const DeviceAccess&) = delete;
  ~DeviceAccess();
};

// Threads.

/// Runs the blocks one after another, in shuffled order.
void run_grid(const void* kernel, dim3 blocks, int threads, std::size_t shared_bytes,
              const std::function<void()>& thread_body);

/// The built-in variables of the running thread.
struct Position {
  uint3 thread;
  uint3 block;
  dim3 block_size;
  dim3 grid_size;
  void* shared_memory;
};
extern Position position;

void warp_barrier();
void block_barrier();

/// The destination holds NaN from `start_copy` until the same thread calls `finish_copies`.
void start_copy(void* shared, const void* global, std::size_t bytes);
void finish_copies();

}  // namespace cumix::executor
