if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "cumix needs GCC 16 or later, but ${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_VERSION}. "
                      "Set CXX to a newer one, and configure a fresh build folder.")
endif()
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_CUDA_VISIBILITY_PRESET hidden)

# -O3 takes half as long again to compile and gains nothing here: the hot loops are vectorised by hand.
string(REPLACE "-O3" "-O2" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

find_program(CUMIX_CCACHE ccache)
if(CUMIX_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # With relative paths, a wheel that is built from a copy of the sources finds the objects of this one.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${CUMIX_CCACHE})
  set(CMAKE_CUDA_COMPILER_LAUNCHER ${CMAKE_CXX_COMPILER_LAUNCHER})
endif()

# What every target of the project compiles with.
add_library(cumix_settings INTERFACE)
target_include_directories(cumix_settings INTERFACE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_compile_options(cumix_settings INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wno-sign-compare;-Wno-missing-field-initializers;-fno-math-errno>"
  "$<$<COMPILE_LANGUAGE:CXX>:-fno-semantic-interposition;-fopenmp-simd>"
  "$<$<AND:$<COMPILE_LANGUAGE:CXX>,$<BOOL:${CUMIX_WERROR}>>:-Werror>")
if(CUMIX_FUZZ)
  # The assertions catch an index that is past a vector's size but within its capacity, or in another allocation.
  target_compile_definitions(cumix_settings INTERFACE _GLIBCXX_ASSERTIONS)
  target_compile_options(cumix_settings INTERFACE -O1 -gline-tables-only -fsanitize=fuzzer-no-link,address,undefined
                                                  -fno-sanitize-recover=all)
  target_compile_options(cumix_settings INTERFACE -Wno-pass-failed)  # Instrumented loops cannot be vectorised.
  target_link_options(cumix_settings INTERFACE -fsanitize=fuzzer-no-link,address,undefined)
endif()

# One stage of the library: cumix_stage(NAME SOURCES ... [USES ...] [PRIVATE ...]) defines the target cumix_NAME.
function(cumix_stage name)
  cmake_parse_arguments(ARG "" "" "SOURCES;USES;PRIVATE" ${ARGN})
  add_library(cumix_${name} STATIC ${ARG_SOURCES})
  target_link_libraries(cumix_${name} PUBLIC cumix_settings ${ARG_USES} PRIVATE ${ARG_PRIVATE})
endfunction()
