add_executable(cumix_command arguments.cpp main.cpp waiting.cpp)
set_target_properties(cumix_command PROPERTIES OUTPUT_NAME cumix RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(cumix_command PRIVATE cumix_settings cumix::cumix cumix_report cumix::CLI11)
set_source_files_properties(arguments.cpp PROPERTIES COMPILE_OPTIONS -O1)

# GCC's OpenMP runtime reads its settings when it is loaded, so waiting.cpp can only get in first if it is linked in.
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libgomp.a OUTPUT_VARIABLE runtime
                OUTPUT_STRIP_TRAILING_WHITESPACE)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_SYSTEM_NAME STREQUAL "Linux" AND IS_ABSOLUTE "${runtime}")
  target_link_options(cumix_command PRIVATE "LINKER:--whole-archive,${runtime},--no-whole-archive,--as-needed")
  target_link_libraries(cumix_command PRIVATE ${CMAKE_DL_LIBS})
endif()
