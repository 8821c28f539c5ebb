add_test(NAME manager WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
         COMMAND "${LEAPP_TEST_PYTHON}" -B -m pytest -q -rs -p no:cacheprovider .)
set_tests_properties(manager PROPERTIES
                     ENVIRONMENT "LEAPP_BUILD_DIR=${PROJECT_BINARY_DIR}")
