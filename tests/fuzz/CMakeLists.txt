add_library(cumix_fuzz_targets STATIC csv.cpp formula.cpp model.cpp mutate_json.cpp)
target_link_libraries(cumix_fuzz_targets PUBLIC cumix_predict cumix_report PRIVATE cumix::nlohmann_json)
target_compile_options(cumix_fuzz_targets PRIVATE -O1)
cumix_test(fuzz_replay SOURCES limits_test.cpp replay_test.cpp USES cumix_fuzz_targets cumix_cuda_absent)

# The entry points are compiled in every build, so that they are linted, but only libFuzzer can link them.
foreach(name csv formula model)
  add_library(cumix_fuzz_${name} OBJECT entry.cpp)
  target_link_libraries(cumix_fuzz_${name} PRIVATE cumix_settings)
  target_compile_definitions(cumix_fuzz_${name} PRIVATE CUMIX_FUZZ_TARGET=${name})
  if(CUMIX_FUZZ)
    add_executable(fuzz_${name})
    target_link_libraries(fuzz_${name} PRIVATE cumix_fuzz_${name} cumix_fuzz_targets cumix_cuda_absent)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  endif()
endforeach()
target_sources(cumix_fuzz_model PRIVATE json_entry.cpp)

# Neither reads the input. The mutator's branches would mislead the fuzzer, and the families are slow to compile.
if(CUMIX_FUZZ)
  set_property(SOURCE mutate_json.cpp APPEND PROPERTY COMPILE_OPTIONS -fno-sanitize=all)
  set_property(SOURCE ${PROJECT_SOURCE_DIR}/kernels/cpu/tile_families.cpp TARGET_DIRECTORY cumix_kernels
               APPEND PROPERTY COMPILE_OPTIONS -fno-sanitize=all)
endif()
