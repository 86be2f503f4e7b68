# Sets CUMIX_HAS_CUDA, and if it is true enables the CUDA language and defines cumix_cuda_options.

set(CUMIX_HAS_CUDA OFF)
if(NOT CUMIX_CUDA)
  message(STATUS "CUDA engine: off")
  return()
endif()

find_package(CUDAToolkit 12 QUIET)
if(NOT CUDAToolkit_FOUND OR NOT CUDAToolkit_NVCC_EXECUTABLE)
  message(STATUS "CUDA engine: left out, because no CUDA Toolkit of version 12 or later was found")
  return()
endif()

# The architectures of this machine's GPUs, or else the H100's.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader OUTPUT_VARIABLE cards
                  RESULT_VARIABLE failed ERROR_QUIET)
  execute_process(COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} --list-gpu-arch OUTPUT_VARIABLE known ERROR_QUIET)
  string(REPLACE "." "" cards "${cards}")
  string(REGEX MATCHALL "[0-9]+" cards "${cards}")
  set(architectures)
  foreach(card IN LISTS cards)
    if(NOT failed AND known MATCHES "compute_${card}\n")
      list(APPEND architectures ${card})
    endif()
  endforeach()
  if(NOT architectures)
    set(architectures 90)
  endif()
  list(REMOVE_DUPLICATES architectures)
  set(CMAKE_CUDA_ARCHITECTURES "${architectures}" CACHE STRING "CUDA architectures")
endif()

if(NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
  set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
endif()
# Targets name the runtime themselves, so that the test executor can stand in for it.
set(CMAKE_CUDA_RUNTIME_LIBRARY None)
enable_language(CUDA)
# nvcc may use an older GCC, whose C++ runtime the linker must not find first.
list(FILTER CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES EXCLUDE REGEX "/gcc/")
# nvcc 13.0 knows no later standard, so the headers that .cu files include keep to this one.
set(CMAKE_CUDA_STANDARD 20)
set(CUMIX_HAS_CUDA ON)
message(STATUS "CUDA engine: toolkit ${CUDAToolkit_VERSION}, architectures ${CMAKE_CUDA_ARCHITECTURES}")

# How a target's .cu files are compiled. ptxas's report on each is kept beside its object file, for the test of spills.
function(cumix_cuda_options target)
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:CUDA>:-ftz=true;--expt-relaxed-constexpr;-Xptxas=-v;-Xfatbin=-compress-all>"
    "$<$<AND:$<COMPILE_LANGUAGE:CUDA>,$<BOOL:${CUMIX_WERROR}>>:--Werror=all-warnings>")
  set(launcher sh ${PROJECT_SOURCE_DIR}/cmake/keep_ptxas_report.sh ${CMAKE_CUDA_COMPILER_LAUNCHER})
  # clang-tidy cannot read nvcc's command lines. It reads these files through the test executor's.
  set_target_properties(${target} PROPERTIES CUDA_COMPILER_LAUNCHER "${launcher}" EXPORT_COMPILE_COMMANDS OFF)
endfunction()
