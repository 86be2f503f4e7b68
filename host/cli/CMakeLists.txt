add_executable(cumix_command allocation.cpp arguments.cpp family_help.cpp job.cpp main.cpp)
set_target_properties(cumix_command PROPERTIES OUTPUT_NAME cumix RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(cumix_command PRIVATE cumix_api cumix_cuda cumix::CLI11)
set_source_files_properties(arguments.cpp PROPERTIES COMPILE_OPTIONS -O1)
