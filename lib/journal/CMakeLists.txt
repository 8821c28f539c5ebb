leapp_library(journal SOURCES allocation_map.cpp reader.cpp settings.cpp writer.cpp DEPENDS program)
