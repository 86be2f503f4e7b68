#pragma once

#include "kernels/rows/scan.hpp"
#include "tests/api/columns.hpp"
#include "tests/cuda/support.hpp"

namespace cumix::testing {

/// A copy of some values in a GPU's memory.
template <class T>
class OnDevice {
 public:
  explicit OnDevice(const std::vector<T>& values, int gpu = test_device())
      : size_(std::ssize(values)),
        device_(cuda::make_sweeper({gpu})),
        cells_(device_->adopt(owned_column(values), size_)) {}

  /// As a row-major matrix.
  template <class View = Array>
  [[nodiscard]] View view(Row columns = 1) const {
    T* const first = static_cast<T*>(const_cast<void*>(cells_.view.cells));
    return View::row_major(first, size_ / columns, columns).on_gpu(device_->gpu());
  }

  [[nodiscard]] Column column() const { return {.array = view(), .owner = cells_.owner}; }

  [[nodiscard]] std::vector<double> read() const {
    const ChunkSource source({0, size_, {cells_.view}}, device_.get());
    return Scanner(source, constant_expression(1), 1).values(variable_expression(0));
  }

 private:
  Row size_;
  std::shared_ptr<const cuda::DeviceSweeper> device_;
  OwnedColumn cells_;
};

inline Column device_column(const std::vector<double>& values) { return OnDevice(values).column(); }

}  // namespace cumix::testing
