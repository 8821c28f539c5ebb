add_subdirectory(hazards)

add_test(NAME gpu COMMAND "${PROJECT_SOURCE_DIR}/scripts/gpu-test.sh")
set_tests_properties(gpu PROPERTIES SKIP_RETURN_CODE 77 RUN_SERIAL ON
                     ENVIRONMENT "LEAPP_BUILD_DIR=${PROJECT_BINARY_DIR};LEAPP_TEST_PYTHON=${LEAPP_TEST_PYTHON}")

# Its test builds this against the installed tree. Compiling it here too checks and lints it without a GPU.
add_library(gpu_c_api OBJECT programs/c_api.c)
target_link_libraries(gpu_c_api PRIVATE leapp_annotate leapp_cuda_headers)
target_include_directories(gpu_c_api PRIVATE "${PROJECT_SOURCE_DIR}/lib/runtime/include")

add_executable(leapp_sessions programs/sessions.cpp)
target_link_libraries(leapp_sessions PRIVATE leapp_runtime CUDA::cudart_static)
set_target_properties(leapp_sessions PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests"
                      INSTALL_RPATH "$ORIGIN/../../../lib")
install(TARGETS leapp_sessions RUNTIME DESTINATION libexec/leapp/tests COMPONENT tests EXCLUDE_FROM_ALL)
