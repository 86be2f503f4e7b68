add_executable(experts experts.cpp)
target_link_libraries(experts PRIVATE cumix::cumix)

if(CUMIX_TESTS)
  add_test(NAME example_experts COMMAND experts ${CMAKE_CURRENT_SOURCE_DIR}/data/patent.csv)
  set_tests_properties(example_experts PROPERTIES PASS_REGULAR_EXPRESSION "-197\\.675.*mean,sd,gate")
endif()
