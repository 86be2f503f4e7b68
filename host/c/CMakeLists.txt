cumix_stage(c
  SOURCES boundary.cpp data.cpp figures.cpp kernel.cpp model.cpp objective.cpp settings.cpp table.cpp
  USES cumix_api
  PRIVATE cumix::nlohmann_json)
