cmake_minimum_required(VERSION 3.22)
project(leapp VERSION 0.1.0 LANGUAGES C CXX)

option(LEAPP_BUILD_TESTS "Build the tests" ON)
option(LEAPP_BUILD_SAMPLES "Build the samples" ON)

include(cmake/Settings.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

add_subdirectory(lib)
add_subdirectory(apps)
if(LEAPP_BUILD_SAMPLES)
  add_subdirectory(samples)
endif()
if(LEAPP_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
