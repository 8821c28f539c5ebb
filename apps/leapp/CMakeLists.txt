add_executable(leapp
  main.cpp logging.cpp option.cpp parser.cpp results.cpp signals.cpp
  doctor.cpp export_onnx.cpp inspect.cpp profile.cpp prune.cpp replay.cpp trace.cpp validate.cpp)
target_link_libraries(leapp PRIVATE leapp_workflow CLI11::CLI11 spdlog::spdlog)
# Optimising CLI11 takes longer than it could ever save.
set_source_files_properties(parser.cpp PROPERTIES COMPILE_OPTIONS -O0)

install(TARGETS leapp RUNTIME_DEPENDENCY_SET leapp_dependencies RUNTIME DESTINATION bin)
# The distribution's libraries go along, as their sonames differ on the next one. The C and C++ runtimes and
# CUDA must be the host's own.
install(RUNTIME_DEPENDENCY_SET leapp_dependencies
  PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|stdc\\+\\+|gcc_s)\\.so" "^lib(cuda|cupti|nvrtc)"
  LIBRARY DESTINATION lib)
install(DIRECTORY "${PROJECT_SOURCE_DIR}/schemas" DESTINATION share/leapp)
