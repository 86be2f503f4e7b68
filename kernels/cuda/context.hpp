#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "cumix/export.h"
#include "kernels/cuda/placement.hpp"
#include "kernels/family_table.hpp"

namespace cumix::cuda {

class Blas;

inline constexpr int warp_lanes = 32;
inline constexpr int block_threads = 128;

/// Throws DeviceError unless the call succeeded. `doing` completes "CUDA failed while ...".
CUMIX_API void check(cudaError_t status, const char* doing);

constexpr std::size_t real_bytes(Precision precision) { return precision == Precision::float32 ? 4 : 8; }

/// Calls action(Real{}).
template <class Action>
void with_real(Precision precision, Action action) {
  if (precision == Precision::float32) {
    action(float{});
  } else {
    action(double{});
  }
}

struct Grid {
  dim3 blocks;
  int threads = 0;
  std::size_t shared_bytes = 0;
  cudaStream_t stream = nullptr;
};

/// At least `count` threads along x, for each of `sets` along y.
inline Grid thread_each(Row count, int sets, cudaStream_t stream) {
  return {dim3(static_cast<unsigned>(divide_up<Row>(count, block_threads)), sets), block_threads, 0, stream};
}

/// Makes a device the thread's current one, and then puts the caller's back.
class CurrentDevice {
 public:
  explicit CurrentDevice(int device);
  CurrentDevice(const CurrentDevice&) = delete;
  CurrentDevice& operator=(const CurrentDevice&) = delete;
  ~CurrentDevice();

 private:
  int device_;
  int previous_ = 0;
};

/// Waits for all work on the current device, at a time when none of our streams is recording a graph.
void wait_for_device();
/// Held while a stream records, since waiting for its device would spoil that.
std::recursive_mutex& recording_mutex();

/// A stream and the source of memory for the work on it. It lives as long as any of that memory.
class Lane;

/// Uninitialised device memory, aligned to 256 bytes.
class Buffer {
 public:
  /// Inside a Turn: makes room for `count` values, in that context's memory. If it has to grow, the contents are lost.
  template <class T>
  T* reserve(std::size_t count) {
    reserve_bytes(count * sizeof(T));
    return data<T>();
  }

  template <class T>
  [[nodiscard]] T* data() const {
    return static_cast<T*>(memory_.get());
  }

 private:
  struct Free {
    std::shared_ptr<const Lane> lane;
    std::size_t bytes;
    void operator()(void* memory) const;
  };

  void reserve_bytes(std::size_t bytes);

  std::unique_ptr<void, Free> memory_{nullptr, Free{nullptr, 0}};
};

/// What an engine shares with its passes and with the engines gathered from it. It is used inside a Turn.
class Context {
 public:
  explicit Context(const Placement& placement);
  ~Context();

  [[nodiscard]] const Placement& placement() const;

  [[nodiscard]] cudaStream_t stream() const { return stream_; }

  /// Loads cuBLAS when first called.
  const Blas& blas();

  /// Queues a copy. The host's values must stay as they are until `wait`.
  void upload(const void* from, std::size_t bytes, void* to) const;

  /// Likewise, into a buffer. Returns null if there are no values.
  template <class T>
  const T* upload(std::span<const T> values, Buffer& buffer) const {
    upload(values.data(), values.size_bytes(), buffer.reserve<T>(values.size()));
    return values.empty() ? nullptr : buffer.data<T>();
  }

  /// Copies into the buffer, and waits.
  template <class T>
  T* send(std::span<const T> values, Buffer& buffer) const {
    upload(values, buffer);
    wait();
    return buffer.data<T>();
  }

  /// Queues a copy of coefficients in the given precision. It must be waited for before the next.
  const std::byte* upload_coefficients(std::vector<double> values, Precision precision);

  /// Copies once the queued work is done, and waits.
  template <class T>
  void fetch(const T* from, std::span<T> to) const {
    if (!to.empty()) {
      check(cudaMemcpyAsync(to.data(), from, to.size_bytes(), cudaMemcpyDeviceToHost, stream_), "reading from the GPU");
    }
    wait();
  }

  /// Queues a copy within the device.
  void copy(const void* from, std::size_t bytes, void* to) const;
  void zero(void* memory, std::size_t bytes) const;
  void wait() const;

  const int device;
  const int multiprocessors;
  const std::size_t cache_bytes;
  const std::size_t most_shared_bytes;  ///< That a block may ask for.
  std::size_t scratch_bytes = 0;        ///< About how large a call should let each of the buffers below grow.

  // Scratch, whose contents last for one Turn.
  Buffer work;
  Buffer partials;
  Buffer results;
  Buffer table;
  Buffer table_rows;
  Buffer variants;
  Buffer keys;

 private:
  friend class Turn;

  std::mutex mutex_;
  std::shared_ptr<const Lane> lane_;
  cudaStream_t stream_ = nullptr;
  std::unique_ptr<Blas> blas_;
  Buffer coefficients_;
  std::vector<double> exact_;
  std::vector<float> rounded_;
};

/// Sole use of a context, with its device current.
class Turn {
 public:
  explicit Turn(Context& context);
  ~Turn();

 private:
  std::lock_guard<std::mutex> lock_;
  CurrentDevice device_;
  const std::shared_ptr<const Lane>* outer_;
};

}  // namespace cumix::cuda
