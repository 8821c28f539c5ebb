add_executable(leapp
  main.cpp logging.cpp option.cpp parser.cpp results.cpp signals.cpp
  doctor.cpp export_onnx.cpp inspect.cpp profile.cpp prune.cpp replay.cpp trace.cpp validate.cpp)
target_link_libraries(leapp PRIVATE leapp_workflow CLI11::CLI11 spdlog::spdlog)
# Optimising CLI11 takes longer than it could ever save.
set_source_files_properties(parser.cpp PROPERTIES COMPILE_OPTIONS -O0)

set_property(TARGET leapp APPEND PROPERTY INSTALL_RPATH "$ORIGIN/../lib/leapp")
install(TARGETS leapp RUNTIME_DEPENDENCY_SET leapp_dependencies RUNTIME DESTINATION bin)
