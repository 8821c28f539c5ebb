leapp_library(report
  SOURCES bindings.cpp columns.cpp dot.cpp escape.cpp json.cpp junit.cpp live_report.cpp picture.cpp program_json.cpp
          program_text.cpp summary.cpp text.cpp timeline.cpp validation_text.cpp
  DEPENDS container passes profile validate
  PRIVATE nlohmann_json::nlohmann_json)
