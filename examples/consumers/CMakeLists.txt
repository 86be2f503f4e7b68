# Three programs that use an installed cumix. Each takes the path of examples/data/patent.csv.
#
#     cmake -S examples/consumers -B consumers -DCMAKE_PREFIX_PATH=PREFIX && cmake --build consumers

cmake_minimum_required(VERSION 4.4)
project(cumix_consumers LANGUAGES C CXX)

find_package(cumix 0.1 REQUIRED)

add_executable(experts_cpp experts.cpp)
target_compile_features(experts_cpp PRIVATE cxx_std_23)
target_link_libraries(experts_cpp PRIVATE cumix::cumix)

add_executable(experts_c experts.c)
target_compile_features(experts_c PRIVATE c_std_23)
target_link_libraries(experts_c PRIVATE cumix::cumix)

include(CheckLanguage)
check_language(Fortran)
if(CMAKE_Fortran_COMPILER)
  enable_language(Fortran)
  add_executable(experts_fortran cumix.f90 experts.f90)
  target_link_libraries(experts_fortran PRIVATE cumix::cumix)
endif()
