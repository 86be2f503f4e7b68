cumix_stage(engine_problems SOURCES group_reference.cpp problem.cpp reference.cpp USES cumix_kernels cumix_family_cases)

add_library(cumix_engine_suite OBJECT
  suite.cpp suite_entropy.cpp suite_forms.cpp suite_groups.cpp suite_levels.cpp suite_links.cpp suite_networks.cpp
  suite_training.cpp suite_training_penalties.cpp suite_variants.cpp)
target_link_libraries(cumix_engine_suite PUBLIC cumix_engine_problems GTest::gtest)
target_compile_options(cumix_engine_suite PRIVATE -O1)

cumix_test(cpu_engine SOURCES cpu_test.cpp random_test.cpp ../families/extremes_test.cpp ../families/family_test.cpp
           USES cumix_engine_suite cumix_cuda_absent cumix::boost_math)

add_test(NAME instruction_sets_stay_apart
         COMMAND bash ${CMAKE_CURRENT_SOURCE_DIR}/check_symbols.sh ${CMAKE_NM} $<TARGET_FILE:cumix_kernels>)
