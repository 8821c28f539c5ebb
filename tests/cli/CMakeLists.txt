leapp_test(port_files SOURCES port_files_test.cpp DEPENDS workflow)

add_library(interrupt_renames MODULE interrupt_renames.c)
target_link_libraries(interrupt_renames PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(interrupt_renames PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")

add_test(NAME cli COMMAND "${LEAPP_TEST_PYTHON}" -B -m pytest -q -p no:cacheprovider
         "--confcutdir=${PROJECT_SOURCE_DIR}/tests" "${CMAKE_CURRENT_SOURCE_DIR}")
set_tests_properties(cli PROPERTIES ENVIRONMENT "LEAPP_BUILD_DIR=${PROJECT_BINARY_DIR};CMAKE=${CMAKE_COMMAND}")

# The benchmark builds this itself. Compiling it here too checks and lints it.
add_library(scale_program OBJECT "${PROJECT_SOURCE_DIR}/benchmarks/scale/program.cpp")
target_link_libraries(scale_program PRIVATE leapp_annotate leapp_cuda_headers)
