add_test(NAME install COMMAND "${LEAPP_TEST_PYTHON}" -B -m pytest -q -rs -p no:cacheprovider
         "--confcutdir=${PROJECT_SOURCE_DIR}/tests" "${CMAKE_CURRENT_SOURCE_DIR}")
set_tests_properties(install PROPERTIES ENVIRONMENT "LEAPP_BUILD_DIR=${PROJECT_BINARY_DIR}")

# Its test builds this against an installed tree. Compiling it here too lints it.
add_library(install_run_model OBJECT "${PROJECT_SOURCE_DIR}/samples/run_model/run_model.c")
target_link_libraries(install_run_model PRIVATE leapp_runtime)
