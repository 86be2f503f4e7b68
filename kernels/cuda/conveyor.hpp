#pragma once

#include <array>
#include <functional>

#include "kernels/cpu/store.hpp"
#include "kernels/cuda/store.hpp"

namespace cumix::cuda {

/// Brings rows of the host to the device in chunks. While the device works on one chunk, the next crosses on another
/// stream, from pinned memory.
class Conveyor {
 public:
  /// The chunk is the rows from `first` on. The pass has only them.
  using Visit = std::function<void(Pass& pass, Row first, Row count)>;

  Conveyor(const Placement& placement, std::size_t chunk_bytes);

  [[nodiscard]] int device() const { return work_->device; }

  /// Visits chunks of whole groups that cover the rows from `first` to `end`, in order.
  void run(const cpu::Store& rows, Row first, Row end, const PassPlan& plan, const Visit& visit);

  /// An engine with all the rows on the device; null unless they fit in a chunk.
  [[nodiscard]] std::unique_ptr<Engine> settle(const cpu::Store& rows);

 private:
  struct FreePinned {
    void operator()(std::byte* memory) const { cudaFreeHost(memory); }
  };

  struct Berth {
    std::unique_ptr<std::byte, FreePinned> pinned;
    Buffer memory;
  };

  /// The first row of each chunk, and then the end of the last.
  [[nodiscard]] std::vector<Row> cut(const cpu::Store& rows, Row first, Row end) const;
  void reserve(std::size_t bytes);

  std::size_t chunk_bytes_;
  std::size_t reserved_ = 0;
  std::mutex mutex_;
  std::array<Berth, 2> berths_;  // Before the contexts, which wait for their copies when they go.
  std::shared_ptr<Context> work_;
  Context copying_;
};

}  // namespace cumix::cuda
