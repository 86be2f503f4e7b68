foreach(example crossing_lines inverse_problems mixdistreg)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE cumix::cumix)
endforeach()

# consumers/ and extension/ are projects of their own, which the tests build against the installed library. This is for
# clang-tidy.
add_library(consumer_sources OBJECT EXCLUDE_FROM_ALL consumers/experts.cpp extension/skewed.cpp)
target_link_libraries(consumer_sources PRIVATE cumix::extension)

if(CUMIX_TESTS)
  add_test(NAME example_mixdistreg COMMAND mixdistreg 5)
  set_tests_properties(example_mixdistreg PROPERTIES PASS_REGULAR_EXPRESSION "Kept epoch.*solver auto.*weight 0\\.5000")
  add_test(NAME example_inverse_problems COMMAND inverse_problems)
  set_tests_properties(example_inverse_problems PROPERTIES PASS_REGULAR_EXPRESSION "three branches.*misses new places")
  foreach(script published visits)
    add_test(NAME example_${script} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/${script}.sh)
    set_tests_properties(example_${script} PROPERTIES ENVIRONMENT CUMIX=$<TARGET_FILE:cumix_command>)
  endforeach()
  set_tests_properties(example_published PROPERTIES PASS_REGULAR_EXPRESSION "BIC 2158\\.38.*BIC 2149\\.9.*-197\\.675[^\n]*best")
  set_tests_properties(example_visits PROPERTIES PASS_REGULAR_EXPRESSION "BIC 24225\\.6.*Wald.*poor,2,4,female,12,yes,[0-9]")
endif()
