leapp_library(base
  SOURCES blob.cpp child.cpp digest.cpp error.cpp file.cpp log.cpp progress.cpp text.cpp toolkit.cpp
  PRIVATE ${CMAKE_DL_LIBS} Threads::Threads)
