leapp_library(program SOURCES check.cpp dependencies.cpp names.cpp observations.cpp DEPENDS tensor)
