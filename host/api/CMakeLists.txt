cumix_stage(api
  SOURCES arrays.cpp data.cpp data_access.cpp define.cpp devices.cpp fingerprint.cpp fit.cpp found.cpp frame.cpp loaded.cpp
          competition.cpp given_start.cpp gradient_check.cpp selection.cpp
          mixture_kernel.cpp model.cpp objective.cpp options.cpp predictions.cpp restrained.cpp settings.cpp
          validation_rows.cpp
  USES cumix_predict cumix_training cumix_inference cumix_report)
set_source_files_properties(devices.cpp PROPERTIES COMPILE_DEFINITIONS CUMIX_VERSION="${PROJECT_VERSION}")
