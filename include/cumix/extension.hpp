#pragma once

// Families and gates of your own; docs/extending.md shows how to write them. Link cumix::extension for this header.
//
// Compiled by nvcc, they run on the GPU, and on the CPU one row at a time. Compiled as C++ they run on the CPU alone,
// with the vector instructions that the compiler is given if xsimd is installed.

#include "cumix/description.hpp"
#include "kernels/cpu/lines.hpp"
#include "kernels/extension/adapted_family.hpp"
#include "kernels/extension/adapted_gate.hpp"
#include "kernels/extension/arithmetic.hpp"
#include "kernels/math/samplers.hpp"

#if defined(__CUDACC__) || defined(CUMIX_CUDA_AS_CPP)
#include "kernels/cuda/family_kernels.cuh"
#define CUMIX_EXTENSION_BUILD with_cuda
#elif __has_include(<xsimd/xsimd.hpp>)
#include "kernels/math/simd.hpp"
#define CUMIX_EXTENSION_BUILD with_simd
#define CUMIX_EXTENSION_SIMD
#else
#define CUMIX_EXTENSION_BUILD one_row
#endif

// The name keeps apart the tables of files that are compiled in different ways.
namespace cumix::inline CUMIX_EXTENSION_BUILD {
namespace detail {

#ifdef CUMIX_EXTENSION_SIMD
template <class Real>
using Lane = Simd<Real, xsimd::default_arch>;
#else
template <class Real>
using Lane = Real;
#endif

/// The engine counts rows in its own vectors, of so many bytes.
template <class F, class V, int bytes>
void run_on_cpu(const FactorStage& stage, const void* data, void* work, int vectors) {
  const int count = divide_up<int>(vectors * bytes, sizeof(V));
  switch (stage.work) {
    case FactorWork::score:
      return cpu::run_factor_kind<F, FactorWork::score, V>(stage, data, work, count);
    case FactorWork::scoring:
      return cpu::run_factor_kind<F, FactorWork::scoring, V>(stage, data, work, count);
    case FactorWork::second:
      return cpu::run_factor_kind<F, FactorWork::second, V>(stage, data, work, count);
    case FactorWork::moments:
      return cpu::run_factor_kind<F, FactorWork::moments, V>(stage, data, work, count);
  }
}

template <class F>
Family with_engines(Family family) {
  const auto add = [&]<int bytes>(cpu::InstructionSet set) {
    auto& functions = family.cpu[static_cast<int>(set)];
    functions[static_cast<int>(Precision::float64)] = run_on_cpu<F, Lane<double>, bytes>;
    functions[static_cast<int>(Precision::float32)] = run_on_cpu<F, Lane<float>, bytes>;
  };
  add.template operator()<16>(cpu::InstructionSet::baseline);
  add.template operator()<32>(cpu::InstructionSet::avx2);
  add.template operator()<64>(cpu::InstructionSet::avx512);
#if defined(__CUDACC__) || defined(CUMIX_CUDA_AS_CPP)
  family.cuda = &cuda::launchers_of<F>;
#endif
  return family;
}

}  // namespace detail

/// For Description::extensions. Its name may then stand among a response's families.
template <class U>
const Family* make_family() {
  using F = AdaptedFamily<U>;
  static const Family family = detail::with_engines<F>(
      {F::traits, -1, F::observe, F::link_response, F::start, F::trials, {}, nullptr, F::hooks()});
  return &family;
}

/// Likewise, for Description::gate_function.
template <class U>
const Family* make_gate() {
  static const Family gate = detail::with_engines<AdaptedGate<U>>({AdaptedGate<U>::traits});
  return &gate;
}

}  // namespace cumix::inline CUMIX_EXTENSION_BUILD
