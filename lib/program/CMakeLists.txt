leapp_library(program SOURCES dependencies.cpp names.cpp DEPENDS tensor)
