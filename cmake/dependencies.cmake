include(FetchContent)

find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)

# Defines cumix::NAME for a library used through its headers: the installed one, or else the pinned release.
function(cumix_header_library name)
  cmake_parse_arguments(ARG "" "HEADER;SUFFIX;REPOSITORY;TAG;FOLDER" "DEFINES" ${ARGN})
  find_package(${name} QUIET CONFIG)
  set(hints)
  if(${name}_DIR)
    set(hints ${${name}_DIR}/../../../include ${${name}_DIR}/../../../../include)
  endif()
  find_path(CUMIX_${name}_INCLUDE ${ARG_HEADER} HINTS ${hints} PATH_SUFFIXES ${ARG_SUFFIX})
  set(folder ${CUMIX_${name}_INCLUDE})
  if(NOT folder)
    message(STATUS "${name} is not installed: fetching ${ARG_TAG}")
    # The folder named here has no CMakeLists.txt, so the library's own build stays out of ours.
    FetchContent_Declare(${name} GIT_REPOSITORY https://github.com/${ARG_REPOSITORY}.git GIT_TAG ${ARG_TAG}
                         GIT_SHALLOW ON SOURCE_SUBDIR headers-only)
    FetchContent_MakeAvailable(${name})
    FetchContent_GetProperties(${name} SOURCE_DIR folder)
    set(folder ${folder}/${ARG_FOLDER})
  endif()
  add_library(cumix::${name} INTERFACE IMPORTED GLOBAL)
  target_include_directories(cumix::${name} INTERFACE ${folder})
  target_compile_definitions(cumix::${name} INTERFACE ${ARG_DEFINES})
endfunction()

cumix_header_library(Eigen3 HEADER Eigen/Core SUFFIX eigen3 REPOSITORY eigen-mirror/eigen TAG 5.0.1 FOLDER .
                     DEFINES EIGEN_DONT_PARALLELIZE EIGEN_MPL2_ONLY)
cumix_header_library(xsimd HEADER xsimd/config/xsimd_arch.hpp  # Which versions before 8 lack.
                     REPOSITORY xtensor-stack/xsimd TAG 14.2.0 FOLDER include)
cumix_header_library(nlohmann_json HEADER nlohmann/json.hpp REPOSITORY nlohmann/json TAG v3.12.0 FOLDER include)
cumix_header_library(CLI11 HEADER CLI/CLI.hpp REPOSITORY CLIUtils/CLI11 TAG v2.7.2 FOLDER include)
cumix_header_library(FastFloat HEADER fast_float/fast_float.h REPOSITORY fastfloat/fast_float TAG v8.1.0
                     FOLDER include)

cumix_header_library(boost_math HEADER boost/math/special_functions/erf.hpp REPOSITORY boostorg/math TAG boost-1.91.0
                     FOLDER include)
cumix_header_library(fmt HEADER fmt/format.h REPOSITORY fmtlib/fmt TAG 12.2.0 FOLDER include DEFINES FMT_HEADER_ONLY)

if(CUMIX_TESTS)
  find_package(GTest QUIET CONFIG)
  if(NOT TARGET GTest::gmock)
    FetchContent_Declare(googletest GIT_REPOSITORY https://github.com/google/googletest.git GIT_TAG v1.18.0
                         GIT_SHALLOW ON)
    FetchContent_MakeAvailable(googletest)
  endif()
endif()
