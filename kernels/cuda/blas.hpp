#pragma once

#include "kernels/cuda/context.hpp"

struct cublasContext;

namespace cumix::cuda {

/// A column-major matrix on the device.
struct Matrix {
  const void* values = nullptr;
  Row stride = 0;           ///< Between columns.
  bool transposed = false;  ///< It stands for its transpose.
};

/// Matrix products, queued on one stream of the current device.
class Blas {
 public:
  explicit Blas(cudaStream_t stream);

  /// Writes left right to `out`, which is rows x columns, or adds it to that.
  void multiply(Precision precision, Row rows, Row inner, Row columns, Matrix left, Matrix right, void* out,
                Row out_stride, bool adds) const;

  /// Writes left' right for each slice of `slice_rows` rows. Entry (i, j) of slice s goes to
  /// out[s * slice_stride + j * out_stride + i]. By default the slices follow each other without a gap.
  void cross_slices(Precision precision, Row slices, Row slice_rows, Row lefts, Matrix left, Row rights, Matrix right,
                    void* out, Row out_stride, Row slice_stride = 0) const;

 private:
  struct Destroy {
    void operator()(cublasContext* handle) const;
  };
  std::unique_ptr<cublasContext, Destroy> handle_;
};

}  // namespace cumix::cuda
