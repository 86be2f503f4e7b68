cmake_minimum_required(VERSION 3.22)
project(cumix VERSION 0.1.0 DESCRIPTION "Finite mixtures of regressions and experts" LANGUAGES CXX)

option(CUMIX_CUDA "Build the CUDA engine if the CUDA Toolkit is found" ON)
option(CUMIX_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(CUMIX_BENCHMARKS "Build the benchmarks and examples" ${PROJECT_IS_TOP_LEVEL})
option(CUMIX_WERROR "Treat compiler warnings as errors" OFF)

include(cmake/settings.cmake)
include(cmake/dependencies.cmake)

add_subdirectory(kernels)
add_subdirectory(host)
if(CUMIX_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
