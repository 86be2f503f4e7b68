unset(CMAKE_CXX_VISIBILITY_PRESET)  # The stand-in for cuBLAS and the executor call each other across a library.

# One test program: cumix_test(NAME SOURCES ... USES ...) defines the target NAME_test and the CTest entry NAME.
function(cumix_test name)
  cmake_parse_arguments(ARG "" "" "SOURCES;USES" ${ARGN})
  add_executable(${name}_test ${ARG_SOURCES})
  target_link_libraries(${name}_test PRIVATE cumix_settings ${ARG_USES} GTest::gmock GTest::gtest_main)
  target_compile_options(${name}_test PRIVATE -O1)
  target_compile_definitions(${name}_test PRIVATE CUMIX_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  add_test(NAME ${name} COMMAND ${name}_test)
endfunction()

add_subdirectory(table)
add_subdirectory(formula)
add_subdirectory(fuzz)
add_subdirectory(families)
add_subdirectory(engine)
if(CUMIX_HAS_CUDA)
  add_subdirectory(executor)
  add_subdirectory(cuda)
endif()

# Fits through the public API, in one program because linking it takes longer than running it.
cumix_test(fit
  SOURCES api/arrays_test.cpp api/kernel_test.cpp api/objective_test.cpp api/progress_test.cpp c/interface_test.cpp
          api/distribution_test.cpp api/families_test.cpp api/hard_test.cpp api/new_data_test.cpp
          api/predict_test.cpp api/reference_test.cpp inference/inference_test.cpp model/equivalence_test.cpp
          model/cluster_weighted_test.cpp model/fixed_prediction_test.cpp model/fixed_test.cpp
          model/structured_test.cpp penalties/kernels_test.cpp penalties/levels_test.cpp
          penalties/smooths_test.cpp penalties/sparsity_test.cpp
          api/extension_test.cpp model/vectors_test.cpp search/moves_test.cpp search/options_test.cpp search/search_test.cpp
          training/examples_test.cpp training/networks_test.cpp training/training_test.cpp
  USES cumix_c cumix_cuda_absent cumix_family_cases cumix::xsimd)

add_test(NAME installed COMMAND python3 -m unittest discover -s ${CMAKE_CURRENT_SOURCE_DIR}/installed)
set_tests_properties(installed PROPERTIES ENVIRONMENT
  "CUMIX_BUILD=${PROJECT_BINARY_DIR};CMAKE=${CMAKE_COMMAND};CXX=${CMAKE_CXX_COMPILER}")

add_test(NAME command COMMAND python3 -m unittest discover -s ${CMAKE_CURRENT_SOURCE_DIR}/cli)
set_tests_properties(command PROPERTIES ENVIRONMENT CUMIX=$<TARGET_FILE:cumix_command>)
