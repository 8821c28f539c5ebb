leapp_library(journal
  SOURCES allocation_map.cpp reader.cpp selector.cpp settings.cpp survey.cpp watch.cpp writer.cpp
  DEPENDS program)
