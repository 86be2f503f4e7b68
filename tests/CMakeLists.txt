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
add_subdirectory(engine)
