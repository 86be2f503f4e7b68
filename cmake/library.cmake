# The shared library that programs link: the C++ and C interfaces, with the CUDA back end of this build.

add_library(cumix_library SHARED $<TARGET_OBJECTS:cumix_api> $<TARGET_OBJECTS:cumix_c>)
add_library(cumix::cumix ALIAS cumix_library)
target_link_libraries(cumix_library PRIVATE cumix_api cumix_cuda)
file(GLOB headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/cumix/*)
target_sources(cumix_library PUBLIC FILE_SET HEADERS BASE_DIRS ${PROJECT_SOURCE_DIR}/include FILES ${headers})
target_compile_features(cumix_library INTERFACE cxx_std_20)
target_link_options(cumix_library PRIVATE LINKER:--version-script=${CMAKE_CURRENT_LIST_DIR}/exports.map LINKER:--no-undefined)
set_target_properties(cumix_library PROPERTIES OUTPUT_NAME cumix EXPORT_NAME cumix
                      LINK_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/exports.map)

# For cumix/extension.hpp, which instantiates the engines' loops in the caller's own code, and so needs their headers.
add_library(cumix_extension INTERFACE)
add_library(cumix::extension ALIAS cumix_extension)
file(GLOB_RECURSE internal CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernels/*.hpp ${PROJECT_SOURCE_DIR}/kernels/*.cuh)
target_sources(cumix_extension INTERFACE FILE_SET HEADERS BASE_DIRS ${PROJECT_SOURCE_DIR} FILES ${internal})
target_link_libraries(cumix_extension INTERFACE cumix_library)
target_compile_options(cumix_extension INTERFACE $<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr>)

set_target_properties(cumix_extension PROPERTIES EXPORT_NAME extension)

if(SKBUILD)
  # Python may have loaded an older C++ runtime already, so a wheel brings its own. NVIDIA's wheel of cuBLAS is next door.
  foreach(target cumix_library cumix_command)
    target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc)
    set_target_properties(${target} PROPERTIES INSTALL_RPATH $ORIGIN/../nvidia/cu${CUDAToolkit_VERSION_MAJOR}/lib)
  endforeach()
  install(TARGETS cumix_library cumix_command LIBRARY DESTINATION cumix RUNTIME DESTINATION cumix)
  return()
endif()

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set_target_properties(cumix_library PROPERTIES VERSION ${PROJECT_VERSION}
                                       SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
# Both look for the modules beside the library.
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_property(TARGET cumix_library cumix_command APPEND PROPERTY BUILD_RPATH $ORIGIN)
set_property(TARGET cumix_library APPEND PROPERTY INSTALL_RPATH $ORIGIN)
set_property(TARGET cumix_command APPEND PROPERTY INSTALL_RPATH $ORIGIN/${bin_to_lib})
install(TARGETS cumix_library EXPORT cumix FILE_SET HEADERS)
install(TARGETS cumix_extension EXPORT cumix FILE_SET HEADERS DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/cumix/internal)
install(TARGETS cumix_command)

set(package ${CMAKE_INSTALL_LIBDIR}/cmake/cumix)
install(EXPORT cumix NAMESPACE cumix:: FILE cumix-config.cmake DESTINATION ${package})
write_basic_package_version_file(${PROJECT_BINARY_DIR}/cumix-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/cumix-config-version.cmake DESTINATION ${package})

# Its paths are relative, so the prefix may be chosen at installation, or moved afterwards.
file(RELATIVE_PATH pc_to_prefix ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
file(RELATIVE_PATH pc_libdir ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH pc_includedir ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(${CMAKE_CURRENT_LIST_DIR}/cumix.pc.in cumix.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/cumix.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
