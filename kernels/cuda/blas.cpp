#include "kernels/cuda/blas.hpp"

#include <cublas_v2.h>
#include <dlfcn.h>

#include <string>
#include <tuple>

#include "cumix/error.hpp"
#include "kernels/cuda/backend.hpp"

namespace cumix::cuda {
namespace {

/// Tries the loader's own search, and then the toolkit that built this. The library stays open for good.
void* open_library() {
  const std::string name = "libcublas.so." + std::to_string(CUBLAS_VER_MAJOR);
  if (void* library = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL)) {
    return library;
  }
  const std::string why = dlerror();
  if (void* library = dlopen((CUMIX_CUDA_LIBRARY_DIR "/" + name).c_str(), RTLD_NOW | RTLD_LOCAL)) {
    return library;
  }
  throw DeviceError("cannot load cuBLAS (" + why + "); add its folder to LD_LIBRARY_PATH, or use the CPU");
}

template <class Function>
Function* find(void* library, const char* name) {
  void* address = dlsym(library, name);
  if (address == nullptr) {
    throw DeviceError(std::string("the cuBLAS library has no function ") + name + "; install that of CUDA 12 or later");
  }
  return reinterpret_cast<Function*>(address);
}

#define CUMIX_FIND(function) find<decltype(function)>(library, #function)

/// The products are those with 64-bit sizes, because a stored column may have more than 2^31 rows.
struct Functions {
  void* library = open_library();
  decltype(&cublasCreate_v2) create = CUMIX_FIND(cublasCreate_v2);
  decltype(&cublasDestroy_v2) destroy = CUMIX_FIND(cublasDestroy_v2);
  decltype(&cublasSetStream_v2) set_stream = CUMIX_FIND(cublasSetStream_v2);
  decltype(&cublasSetMathMode) set_math_mode = CUMIX_FIND(cublasSetMathMode);
  decltype(&cublasGetStatusString) describe = CUMIX_FIND(cublasGetStatusString);
  std::tuple<decltype(&cublasSgemm_v2_64), decltype(&cublasDgemm_v2_64)> product{CUMIX_FIND(cublasSgemm_v2_64),
                                                                                 CUMIX_FIND(cublasDgemm_v2_64)};
  std::tuple<decltype(&cublasSgemmStridedBatched_64), decltype(&cublasDgemmStridedBatched_64)> products{
      CUMIX_FIND(cublasSgemmStridedBatched_64), CUMIX_FIND(cublasDgemmStridedBatched_64)};
};

const Functions& cublas() {
  static const Functions functions;
  return functions;
}

template <class Real>
constexpr int variant_for = std::is_same_v<Real, float> ? 0 : 1;

void check_blas(cublasStatus_t status, const char* doing) {
  if (status != CUBLAS_STATUS_SUCCESS) {
    cudaGetLastError();
    throw DeviceError(std::string("cuBLAS failed while ") + doing + ": " + cublas().describe(status));
  }
}

}  // namespace

bool has_cublas() {
  try {
    cublas();
    return true;
  } catch (const DeviceError&) {
    return false;
  }
}

void Blas::Destroy::operator()(cublasContext* handle) const { cublas().destroy(handle); }

Blas::Blas(cudaStream_t stream) {
  cublasHandle_t handle = nullptr;
  check_blas(cublas().create(&handle), "starting");
  handle_.reset(handle);
  check_blas(cublas().set_stream(handle, stream), "starting");
  // This mode keeps every bit of a float: TF32 has to be asked for.
  check_blas(cublas().set_math_mode(handle, CUBLAS_DEFAULT_MATH), "starting");
}

void Blas::multiply(Precision precision, Row rows, Row inner, Row columns, Matrix left, Matrix right, void* out,
                    Row out_stride, bool adds) const {
  const auto form = [](const Matrix& matrix) { return matrix.transposed ? CUBLAS_OP_T : CUBLAS_OP_N; };
  with_real(precision, [&]<class Real>(Real /*type*/) {
    const Real one = 1;
    const Real kept = adds ? 1 : 0;
    const auto product = std::get<variant_for<Real>>(cublas().product);
    check_blas(product(handle_.get(), form(left), form(right), rows, columns, inner, &one,
                       static_cast<const Real*>(left.values), left.stride, static_cast<const Real*>(right.values),
                       right.stride, &kept, static_cast<Real*>(out), out_stride),
               "forming the predictors");
  });
}

void Blas::cross_slices(Precision precision, Row slices, Row slice_rows, Row lefts, Matrix left, Row rights,
                        Matrix right, void* out, Row out_stride, Row slice_stride) const {
  with_real(precision, [&]<class Real>(Real /*type*/) {
    const Real one = 1;
    const Real zero = 0;
    const auto products = std::get<variant_for<Real>>(cublas().products);
    check_blas(
        products(handle_.get(), CUBLAS_OP_T, CUBLAS_OP_N, lefts, rights, slice_rows, &one,
                 static_cast<const Real*>(left.values), left.stride, slice_rows, static_cast<const Real*>(right.values),
                 right.stride, slice_rows, &zero, static_cast<Real*>(out), out_stride,
                 slice_stride > 0 ? slice_stride : rights * out_stride, slices),
        "summing products over rows");
  });
}

}  // namespace cumix::cuda
