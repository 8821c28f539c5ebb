leapp_library(report
  SOURCES columns.cpp escape.cpp json.cpp junit.cpp program_json.cpp program_text.cpp summary.cpp text.cpp
          validation_text.cpp
  DEPENDS container passes profile validate
  PRIVATE nlohmann_json::nlohmann_json)
