add_test(NAME benchmark WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
         COMMAND "${LEAPP_TEST_PYTHON}" -B -m pytest -q -p no:cacheprovider .)
set_tests_properties(benchmark PROPERTIES ENVIRONMENT "LEAPP_BUILD_DIR=${PROJECT_BINARY_DIR}")

# The benchmark builds these against the installed tree. Compiling them here too checks and lints them.
add_library(benchmark_programs OBJECT ../../benchmarks/call_timer.c ../../benchmarks/first_result.c)
target_link_libraries(benchmark_programs PRIVATE leapp_annotate)
target_include_directories(benchmark_programs PRIVATE "${PROJECT_SOURCE_DIR}/lib/runtime/include")
