#pragma once

#include "kernels/cuda/context.hpp"

struct cublasContext;

namespace cumix::cuda {

/// A column-major matrix on the device.
struct Matrix {
  const void* values = nullptr;
  Row stride = 0;  ///< Between columns.
};

/// Matrix products, queued on one stream of the current device.
class Blas {
 public:
  explicit Blas(cudaStream_t stream);

  /// out += left right, where `out` is rows x columns with no gap between columns.
  void add_product(Precision precision, Row rows, Row inner, Row columns, Matrix left, Matrix right, void* out) const;

  /// Writes left' right for each slice of `slice_rows` rows. Entry (i, j) of slice s goes to
  /// out[(s * rights + j) * out_stride + i].
  void cross_slices(Precision precision, Row slices, Row slice_rows, Row lefts, Matrix left, Row rights, Matrix right,
                    void* out, Row out_stride) const;

 private:
  struct Destroy {
    void operator()(cublasContext* handle) const;
  };
  std::unique_ptr<cublasContext, Destroy> handle_;
};

}  // namespace cumix::cuda
