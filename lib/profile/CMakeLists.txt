leapp_library(profile SOURCES profile.cpp profiler_range.cpp DEPENDS replay PRIVATE ${CMAKE_DL_LIBS})
