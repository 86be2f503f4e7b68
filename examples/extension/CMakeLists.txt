# A family and a gate of one's own, against an installed cumix.
#
#     cmake -S examples/extension -B extension -DCMAKE_PREFIX_PATH=PREFIX && cmake --build extension

cmake_minimum_required(VERSION 4.4)
project(cumix_extension_example LANGUAGES CXX)

find_package(cumix 0.1 REQUIRED)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

# The same source, compiled by nvcc, runs on a GPU too. CUDAARCHS chooses the cards.
option(WITH_CUDA "Compile it as CUDA" OFF)
if(WITH_CUDA)
  enable_language(CUDA)
  # nvcc may use an older GCC, whose C++ runtime the linker must not find first.
  list(FILTER CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES EXCLUDE REGEX "/gcc/")
  set_source_files_properties(skewed.cpp PROPERTIES LANGUAGE CUDA)
  set(CMAKE_CUDA_STANDARD 20)
endif()

add_executable(skewed skewed.cpp)
target_link_libraries(skewed PRIVATE cumix::extension)
set_target_properties(skewed PROPERTIES LINKER_LANGUAGE CXX)
