leapp_library(program
  SOURCES actions.cpp check.cpp dependencies.cpp editor.cpp join.cpp names.cpp observations.cpp pipeline.cpp
          traversal.cpp
  DEPENDS tensor)
