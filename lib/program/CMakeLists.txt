leapp_library(program
  SOURCES check.cpp dependencies.cpp join.cpp names.cpp observations.cpp pipeline.cpp
  DEPENDS tensor)
