leapp_test(container
  SOURCES check_test.cpp damage_test.cpp host_files_test.cpp trace_test.cpp
  DEPENDS container)

add_executable(leapp_file_tool file_tool.cpp)
target_link_libraries(leapp_file_tool PRIVATE leapp_onnx)
set_target_properties(leapp_file_tool PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests"
                      INSTALL_RPATH "$ORIGIN/../../../lib/leapp" BUILD_WITH_INSTALL_RPATH ON)
install(TARGETS leapp_file_tool RUNTIME DESTINATION libexec/leapp/tests COMPONENT tests EXCLUDE_FROM_ALL)
