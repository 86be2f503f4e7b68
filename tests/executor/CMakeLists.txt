# Defines two CUDA back ends that need no GPU, cumix_cuda_address and cumix_cuda_thread: the engine's own sources,
# compiled as C++ under a sanitizer, on top of the executor.

find_package(Boost QUIET CONFIG COMPONENTS context)
if(NOT TARGET Boost::context)
  message(STATUS "CUDA test executor: left out, because Boost.Context was not found")
  return()
endif()

add_library(cumix_executor_headers INTERFACE)
target_include_directories(cumix_executor_headers SYSTEM INTERFACE ${CUDAToolkit_INCLUDE_DIRS})
foreach(folder IN LISTS CUDAToolkit_INCLUDE_DIRS)
  if(EXISTS ${folder}/cccl)
    target_include_directories(cumix_executor_headers SYSTEM INTERFACE ${folder}/cccl)
  endif()
endforeach()
target_link_libraries(cumix_executor_headers INTERFACE cumix_settings)

add_library(cumix_executor_cublas SHARED cublas.cpp)
target_link_libraries(cumix_executor_cublas PRIVATE cumix_executor_headers)
set_target_properties(cumix_executor_cublas PROPERTIES OUTPUT_NAME cublas SOVERSION ${CUDAToolkit_VERSION_MAJOR})

add_library(cumix_executor STATIC memory.cpp runtime.cpp threads.cpp)
target_link_libraries(cumix_executor PUBLIC cumix_executor_headers cumix_executor_cublas PRIVATE Boost::context)
find_path(CUMIX_NCCL_INCLUDE nccl.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
if(CUMIX_NCCL_INCLUDE)
  add_library(cumix_executor_nccl SHARED nccl.cpp)
  target_link_libraries(cumix_executor_nccl PRIVATE cumix_executor_headers)
  set_target_properties(cumix_executor_nccl PROPERTIES OUTPUT_NAME nccl SOVERSION 2)
  target_link_libraries(cumix_executor PUBLIC cumix_executor_nccl)
endif()
target_compile_options(cumix_executor PRIVATE -O2 -fno-builtin-memcpy -fno-builtin-memset -fno-sanitize=all)
# A program starts with the stand-in for cuBLAS loaded, even if LD_LIBRARY_PATH leads to the real one.
target_link_options(cumix_executor INTERFACE LINKER:--no-as-needed LINKER:--disable-new-dtags)

set(engine ${PROJECT_SOURCE_DIR}/kernels/cuda)
get_target_property(sources cumix_cuda SOURCES)
list(TRANSFORM sources PREPEND ${engine}/)
set_source_files_properties(${sources} ../cuda/extensions.cu PROPERTIES LANGUAGE CXX)
list(REMOVE_ITEM sources ${engine}/fused_normal.cu)

# The mutant is the fused kernel with a switch on each barrier, and on the bound of its reads.
set(barriers 0)
foreach(file fused_gradient.cuh fused_kernel.cuh)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${engine}/${file})
  file(READ ${engine}/${file} text)
  string(REGEX MATCHALL "__syncwarp" found "${text}")
  list(LENGTH found count)
  math(EXPR barriers "${barriers} + ${count}")
  string(REPLACE "__syncwarp();" "if (__COUNTER__ != executor::mutation.deleted_barrier) __syncwarp();" text "${text}")
  string(REPLACE "first + step < end" "first + step < end + executor::mutation.extra_rows" text "${text}")
  file(CONFIGURE OUTPUT mutant/kernels/cuda/${file} CONTENT "#include \"tests/executor/mutation.hpp\"\n@text@" @ONLY)
endforeach()

set(address_flags -fsanitize=address,alignment -fno-sanitize-recover=all)
set(thread_flags -fsanitize=thread)
foreach(sanitizer address thread)
  # What a file that holds kernels compiles with.
  set(settings cumix_executor_${sanitizer})
  add_library(${settings} INTERFACE)
  target_link_libraries(${settings} INTERFACE cumix_executor cumix_kernels ${CMAKE_DL_LIBS})
  target_compile_options(${settings} INTERFACE ${${sanitizer}_flags} -O1 -g1 -fno-strict-aliasing
                         -iquote${CMAKE_CURRENT_SOURCE_DIR}/overlay)
  target_compile_definitions(${settings} INTERFACE THRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_CPP
                             CUMIX_CUDA_LIBRARY_DIR="${CMAKE_CURRENT_BINARY_DIR}")
  target_link_options(${settings} INTERFACE ${${sanitizer}_flags})

  set(backend cumix_cuda_${sanitizer})
  add_library(${backend}_common OBJECT ${sources})
  add_library(${backend} OBJECT ${engine}/fused_normal.cu)
  add_library(${backend}_mutant OBJECT ${engine}/fused_normal.cu)
  target_compile_options(${backend}_mutant PRIVATE -iquote${CMAKE_CURRENT_BINARY_DIR}/mutant)
  target_compile_definitions(${backend}_mutant INTERFACE CUMIX_FUSED_BARRIERS=${barriers})
  add_library(cumix_extensions_${sanitizer} OBJECT ../cuda/extensions.cu)
  target_compile_definitions(cumix_extensions_${sanitizer} PRIVATE CUMIX_CUDA_AS_CPP)
  foreach(target ${backend} ${backend}_mutant ${backend}_common cumix_extensions_${sanitizer})
    target_link_libraries(${target} PRIVATE ${settings})
  endforeach()
  foreach(target ${backend} ${backend}_mutant)
    target_sources(${target} INTERFACE $<TARGET_OBJECTS:${backend}_common>)
    target_link_libraries(${target} INTERFACE cumix_kernels cumix_executor)
    target_link_options(${target} INTERFACE ${${sanitizer}_flags})
  endforeach()
endforeach()

# clang-tidy reads a file once for each compile command.
set_target_properties(cumix_cuda_thread cumix_cuda_thread_common cumix_cuda_thread_mutant cumix_cuda_address_mutant
                      cumix_extensions_thread
                      PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
