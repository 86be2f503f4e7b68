// Stands in for libcublas. It is a shared library of that name, so the engine opens it as it would the real one.

#include <cublas_v2.h>

#include <algorithm>
#include <cstdint>

#include "tests/executor/executor.hpp"

struct cublasContext {  // NOLINT(readability-identifier-naming)
  cudaStream_t stream = nullptr;
  int device = 0;
};

namespace cumix::executor {
namespace {

using Size = std::int64_t;

/// A batch of matrices. `rows` and `columns` are those after any transposition.
template <class Real>
struct Operand {
  Real* values;
  Size rows;
  Size columns;
  Size leading;
  Size batch_stride;
  bool transposed;

  [[nodiscard]] Size stored_rows() const { return transposed ? columns : rows; }
  [[nodiscard]] Size extent() const { return ((transposed ? rows : columns) - 1) * leading + stored_rows(); }

  [[nodiscard]] Real& at(Size batch, Size i, Size j) const {
    return values[batch * batch_stride + (transposed ? j + i * leading : i + j * leading)];
  }

  [[nodiscard]] bool valid() const { return rows >= 0 && columns >= 0 && leading >= std::max<Size>(1, stored_rows()); }

  void check_memory(Size batches, int device) const {
    if (device_of(values, ((batches - 1) * batch_stride + extent()) * sizeof(Real)) != device) {
      violation("a cuBLAS matrix is not inside an allocation on the handle's device");
    }
    if (reinterpret_cast<std::uintptr_t>(values) % sizeof(Real) != 0) {
      violation("a cuBLAS matrix is not aligned to its type");
    }
  }
};

template <class Real>
void multiply(Real alpha, Operand<const Real> a, Operand<const Real> b, Real beta, Operand<Real> c, Size batches) {
  for (Size batch = 0; batch < batches; ++batch) {
    for (Size j = 0; j < c.columns; ++j) {
      for (Size i = 0; i < c.rows; ++i) {
        Real sum = 0;
        for (Size k = 0; k < a.columns; ++k) {
          sum += a.at(batch, i, k) * b.at(batch, k, j);
        }
        // With a beta of 0 the output need not hold valid numbers.
        c.at(batch, i, j) = alpha * sum + (beta == 0 ? 0 : beta * c.at(batch, i, j));
      }
    }
  }
}

template <class Real>
cublasStatus_t gemm(cublasHandle_t handle, cublasOperation_t a_form, cublasOperation_t b_form, Size m, Size n, Size k,
                    const Real* alpha, const Real* a_values, Size a_leading, Size a_stride, const Real* b_values,
                    Size b_leading, Size b_stride, const Real* beta, Real* c_values, Size c_leading, Size c_stride,
                    Size batches) {
  const Operand<const Real> a{a_values, m, k, a_leading, a_stride, a_form != CUBLAS_OP_N};
  const Operand<const Real> b{b_values, k, n, b_leading, b_stride, b_form != CUBLAS_OP_N};
  const Operand<Real> c{c_values, m, n, c_leading, c_stride, false};
  if (!a.valid() || !b.valid() || !c.valid() || batches < 0) {
    return CUBLAS_STATUS_INVALID_VALUE;
  }
  if (m == 0 || n == 0 || batches == 0) {
    return CUBLAS_STATUS_SUCCESS;
  }
  if (k > 0) {
    a.check_memory(batches, handle->device);
    b.check_memory(batches, handle->device);
  }
  c.check_memory(batches, handle->device);
  if (batches > 1 && c_stride < c.extent()) {
    violation("the outputs of a batched product overlap");
  }
  ++activity.matrix_products;
  const cudaError_t status =
      queue(handle->stream, [=, alpha = *alpha, beta = *beta] { multiply(alpha, a, b, beta, c, batches); });
  return status == cudaSuccess ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_EXECUTION_FAILED;
}

}  // namespace
}  // namespace cumix::executor

using namespace cumix::executor;

// NOLINTBEGIN(readability-identifier-naming)

cublasStatus_t cublasCreate_v2(cublasHandle_t* handle) {
  *handle = new cublasContext;
  cudaGetDevice(&(*handle)->device);
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy_v2(cublasHandle_t handle) {
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream_v2(cublasHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetMathMode(cublasHandle_t /*handle*/, cublasMath_t mode) {
  if (mode != CUBLAS_DEFAULT_MATH && mode != CUBLAS_PEDANTIC_MATH) {
    violation("there is no stand-in for reduced precision");
  }
  return CUBLAS_STATUS_SUCCESS;
}

const char* cublasGetStatusString(cublasStatus_t /*status*/) { return "an unsupported value was passed"; }

cublasStatus_t cublasSgemm_v2_64(cublasHandle_t handle, cublasOperation_t a_form, cublasOperation_t b_form, Size m,
                                 Size n, Size k, const float* alpha, const float* a, Size lda, const float* b, Size ldb,
                                 const float* beta, float* c, Size ldc) {
  return gemm(handle, a_form, b_form, m, n, k, alpha, a, lda, 0, b, ldb, 0, beta, c, ldc, 0, 1);
}

cublasStatus_t cublasDgemm_v2_64(cublasHandle_t handle, cublasOperation_t a_form, cublasOperation_t b_form, Size m,
                                 Size n, Size k, const double* alpha, const double* a, Size lda, const double* b,
                                 Size ldb, const double* beta, double* c, Size ldc) {
  return gemm(handle, a_form, b_form, m, n, k, alpha, a, lda, 0, b, ldb, 0, beta, c, ldc, 0, 1);
}

cublasStatus_t cublasSgemmStridedBatched_64(cublasHandle_t handle, cublasOperation_t a_form, cublasOperation_t b_form,
                                            Size m, Size n, Size k, const float* alpha, const float* a, Size lda,
                                            long long a_stride, const float* b, Size ldb, long long b_stride,
                                            const float* beta, float* c, Size ldc, long long c_stride, Size batches) {
  return gemm(handle, a_form, b_form, m, n, k, alpha, a, lda, a_stride, b, ldb, b_stride, beta, c, ldc, c_stride,
              batches);
}

cublasStatus_t cublasDgemmStridedBatched_64(cublasHandle_t handle, cublasOperation_t a_form, cublasOperation_t b_form,
                                            Size m, Size n, Size k, const double* alpha, const double* a, Size lda,
                                            long long a_stride, const double* b, Size ldb, long long b_stride,
                                            const double* beta, double* c, Size ldc, long long c_stride, Size batches) {
  return gemm(handle, a_form, b_form, m, n, k, alpha, a, lda, a_stride, b, ldb, b_stride, beta, c, ldc, c_stride,
              batches);
}

// NOLINTEND(readability-identifier-naming)
