add_subdirectory(hazards)

add_test(NAME gpu COMMAND "${PROJECT_SOURCE_DIR}/scripts/gpu-test.sh")
set_tests_properties(gpu PROPERTIES SKIP_RETURN_CODE 77 RUN_SERIAL ON
                     ENVIRONMENT "LEAPP_BUILD_DIR=${PROJECT_BINARY_DIR};LEAPP_TEST_PYTHON=${LEAPP_TEST_PYTHON}")
