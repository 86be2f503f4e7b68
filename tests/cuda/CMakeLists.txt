# Compiled once for the real GPU and for both sanitizers.
add_library(cumix_cuda_tests OBJECT device_data_test.cpp engine_test.cpp fit_test.cpp hard_test.cpp streamed_test.cpp vectors_test.cpp)
target_link_libraries(cumix_cuda_tests PUBLIC cumix_api cumix_engine_problems GTest::gmock)
target_include_directories(cumix_cuda_tests SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_compile_options(cumix_cuda_tests PRIVATE -O1)
target_compile_definitions(cumix_cuda_tests PRIVATE CUMIX_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

add_library(cumix_cuda_extensions OBJECT extensions.cu)
target_link_libraries(cumix_cuda_extensions PRIVATE cumix_settings)
cumix_cuda_options(cumix_cuda_extensions)

cumix_test(cuda_engine USES cumix_cuda_tests cumix_cuda_extensions cumix_engine_suite cumix_cuda)

if(CMAKE_CUDA_ARCHITECTURES MATCHES "(^|;)90a?(-real)?($|;)")
  add_test(NAME cuda_spills
           COMMAND ${CMAKE_COMMAND} "-DOBJECTS=$<TARGET_OBJECTS:cumix_cuda>"
                   -P ${CMAKE_CURRENT_SOURCE_DIR}/check_spills.cmake)

  find_program(CUMIX_CUOBJDUMP cuobjdump HINTS ${CUDAToolkit_BIN_DIR})
  find_package(Python3 3.9 QUIET)
  if(CUMIX_CUOBJDUMP AND Python3_FOUND)
    add_test(NAME cuda_instructions
             COMMAND ${Python3_EXECUTABLE} ${PROJECT_SOURCE_DIR}/bench/kernel_counts.py ${PROJECT_BINARY_DIR}
                     --cuobjdump ${CUMIX_CUOBJDUMP} --limit 700)
  else()
    message(STATUS "Test of the fused kernel's instruction count: left out, because it needs cuobjdump and Python")
  endif()
endif()

if(NOT TARGET cumix_executor)
  return()
endif()

# ThreadSanitizer's fixed memory map does not survive the address randomisation of some kernels.
find_program(CUMIX_SETARCH setarch)
execute_process(COMMAND ${CUMIX_SETARCH} -R true RESULT_VARIABLE refused OUTPUT_QUIET ERROR_QUIET)

foreach(sanitizer address thread)
  if(sanitizer STREQUAL thread AND NOT refused)
    set(CMAKE_CROSSCOMPILING_EMULATOR ${CUMIX_SETARCH} -R)  # CTest starts the programs below through this.
  endif()
  cumix_test(cuda_${sanitizer} SOURCES cluster_test.cpp embedding_test.cpp executor_test.cpp
             USES cumix_cuda_tests cumix_c cumix_extensions_${sanitizer} cumix_engine_suite cumix_cuda_${sanitizer} cumix_executor_${sanitizer})
  cumix_test(cuda_${sanitizer}_mutant SOURCES mutant_test.cpp USES cumix_engine_problems cumix_cuda_${sanitizer}_mutant)
  target_compile_definitions(cuda_${sanitizer}_mutant_test PRIVATE CUMIX_UNDER_${sanitizer})
endforeach()
