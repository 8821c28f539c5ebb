# The fakes stay out of lib/, where a driver's name would be found by accident.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")

add_library(fake_recorder MODULE fake_recorder.c)
target_link_libraries(fake_recorder PRIVATE leapp_annotate)
add_library(fake_profiler SHARED fake_profiler.c)
target_link_libraries(fake_profiler PRIVATE leapp_cuda_headers ${CMAKE_DL_LIBS})
set_target_properties(fake_profiler PROPERTIES OUTPUT_NAME cuda SOVERSION 1)

# The header must suit the strictest and oldest settings it promises, with NVTX's headers and without.
add_executable(marked marked.c)
target_link_libraries(marked PRIVATE leapp_annotate)
set_target_properties(marked PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
add_executable(guarded guarded.cpp)
target_link_libraries(guarded PRIVATE leapp_annotate leapp_cuda_headers Threads::Threads)
add_library(guarded_cxx11 OBJECT guarded.cpp)
target_link_libraries(guarded_cxx11 PRIVATE leapp_annotate)
set_target_properties(guarded_cxx11 PROPERTIES CXX_STANDARD 11 EXPORT_COMPILE_COMMANDS OFF)
foreach(target marked guarded guarded_cxx11)
  target_compile_options(${target} PRIVATE -pedantic -Wconversion -Werror)
endforeach()

add_test(NAME annotate WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
         COMMAND "${LEAPP_TEST_PYTHON}" -B -m pytest -q -p no:cacheprovider .)
set_tests_properties(annotate PROPERTIES ENVIRONMENT "LEAPP_BUILD_DIR=${PROJECT_BINARY_DIR}")
