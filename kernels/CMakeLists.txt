add_subdirectory(rows)

# The CPU's tile code, once for each instruction set. Always optimised, so that nothing is left out of line.
set(instruction_sets baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND instruction_sets avx2 avx512)
  set(avx2_flags -mavx2 -mfma)
  set(avx512_flags -mavx512f -mavx512cd -mavx512dq -mavx512bw -mavx512vl -mfma)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # A third of the time to compile the families goes into long searches for redundant loads, which find almost none.
  set_source_files_properties(cpu/tile_families.cpp PROPERTIES
                              COMPILE_OPTIONS --param=sccvn-max-alias-queries-per-access=100)
endif()
foreach(set IN LISTS instruction_sets)
  add_library(cumix_tiles_${set} OBJECT cpu/batch.cpp cpu/network.cpp cpu/tiles.cpp cpu/tile_families.cpp)
  target_link_libraries(cumix_tiles_${set} PRIVATE cumix_settings cumix::xsimd)
  target_compile_definitions(cumix_tiles_${set} PRIVATE CUMIX_INSTRUCTION_SET=${set})
  target_compile_options(cumix_tiles_${set} PRIVATE -O2 -ffp-contract=fast ${${set}_flags})
  list(APPEND tile_objects $<TARGET_OBJECTS:cumix_tiles_${set}>)
endforeach()

# A program also links one CUDA back end: cumix_cuda, cumix_cuda_absent, or one that the test executor runs.
cumix_stage(kernels
  SOURCES delivery.cpp layout.cpp plan_curvature.cpp plan_outputs.cpp plan_sums.cpp planner.cpp families/builtin.cpp
          cpu/distribution.cpp cpu/dispatch.cpp cpu/engine.cpp cpu/level_totals.cpp cpu/pass.cpp ${tile_objects}
          cpu/lowest.cpp cpu/trainer.cpp cpu/weight_state.cpp cluster/spread_engine.cpp cluster/spread_pass.cpp
          training/coordinates.cpp training/sparse_map.cpp training/trainer.cpp
  USES cumix_rows
  PRIVATE cumix::Eigen3)

add_subdirectory(cuda)
