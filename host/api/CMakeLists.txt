cumix_stage(api
  SOURCES data.cpp define.cpp devices.cpp fit.cpp found.cpp loaded.cpp model.cpp options.cpp restrained.cpp predictions.cpp
          simulation.cpp validation_rows.cpp
  USES cumix_predict cumix_training cumix_inference cumix_report)
set_source_files_properties(devices.cpp PROPERTIES COMPILE_DEFINITIONS CUMIX_VERSION="${PROJECT_VERSION}")

# The library that programs link: the API, and the CUDA back end of this build.
add_library(cumix INTERFACE)
add_library(cumix::cumix ALIAS cumix)
target_include_directories(cumix INTERFACE ${PROJECT_SOURCE_DIR}/include)
target_compile_features(cumix INTERFACE cxx_std_23)
target_link_libraries(cumix INTERFACE $<TARGET_OBJECTS:cumix_cuda> $<LINK_ONLY:cumix_cuda> $<LINK_ONLY:cumix_api>)
