# What needs a large library is a module, which cumix loads when it is first used. Each is built if its library is found.

include(GNUInstallDirs)

function(cumix_module name)
  add_library(cumix_${name} MODULE ${name}.cpp)
  target_link_libraries(cumix_${name} PRIVATE cumix_settings ${ARGN})
  set_target_properties(cumix_${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} INSTALL_RPATH_USE_LINK_PATH ON)
  add_dependencies(cumix_command cumix_${name})
  install(TARGETS cumix_${name} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endfunction()

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI QUIET COMPONENTS CXX)
if(MPI_CXX_FOUND)
  cumix_module(mpi MPI::MPI_CXX)
else()
  message(STATUS "MPI module: left out, because no MPI was found")
endif()

# Arrow's own CMake files would bring the rest of its prefix, with its other versions of our libraries.
set(CUMIX_ARROW_ROOT "" CACHE PATH "A prefix that has the Arrow and Parquet C++ libraries")
find_path(CUMIX_ARROW_INCLUDE parquet/arrow/reader.h HINTS ${CUMIX_ARROW_ROOT}/include)
find_library(CUMIX_ARROW_LIBRARY arrow HINTS ${CUMIX_ARROW_ROOT}/lib)
find_library(CUMIX_PARQUET_LIBRARY parquet HINTS ${CUMIX_ARROW_ROOT}/lib)
if(CUMIX_ARROW_INCLUDE AND CUMIX_ARROW_LIBRARY AND CUMIX_PARQUET_LIBRARY)
  cumix_module(arrow ${CUMIX_PARQUET_LIBRARY} ${CUMIX_ARROW_LIBRARY})
  target_include_directories(cumix_arrow SYSTEM PRIVATE ${CUMIX_ARROW_INCLUDE})
else()
  message(STATUS "Arrow module: left out, because the Arrow and Parquet C++ libraries were not found")
endif()
