add_test(NAME onnxruntime COMMAND "${LEAPP_TEST_PYTHON}" -B -m pytest -q -rs -p no:cacheprovider
         "--confcutdir=${PROJECT_SOURCE_DIR}/tests" "${CMAKE_CURRENT_SOURCE_DIR}")
set_tests_properties(onnxruntime PROPERTIES
                     ENVIRONMENT "LEAPP_BUILD_DIR=${PROJECT_BINARY_DIR};CMAKE=${CMAKE_COMMAND}")
