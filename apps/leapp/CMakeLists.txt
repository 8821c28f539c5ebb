add_executable(leapp
  main.cpp command.cpp completion_scripts.cpp logging.cpp option.cpp parser.cpp results.cpp signals.cpp
  status_line.cpp
  completion.cpp cache.cpp doctor.cpp export_onnx.cpp inspect.cpp profile.cpp prune.cpp replay.cpp trace.cpp validate.cpp)
target_link_libraries(leapp PRIVATE leapp_workflow CLI11::CLI11 spdlog::spdlog)
# Optimising CLI11 takes longer than it could ever save.
set_source_files_properties(parser.cpp PROPERTIES COMPILE_OPTIONS -O0)

set_property(TARGET leapp APPEND PROPERTY INSTALL_RPATH "$ORIGIN/../lib/leapp")
set_target_properties(leapp PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
install(TARGETS leapp RUNTIME_DEPENDENCY_SET leapp_dependencies RUNTIME DESTINATION bin)

if(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
  message(STATUS "Skipping the completion scripts: leapp writes them itself, and there is no emulator to run it")
  return()
endif()

# Each shell looks in these folders of a prefix such as /usr/local.
function(leapp_completion shell folder name)
  set(script "${PROJECT_BINARY_DIR}/${folder}/${name}")
  file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/${folder}")
  add_custom_command(TARGET leapp POST_BUILD COMMAND leapp completion ${shell} > "${script}" BYPRODUCTS "${script}" VERBATIM)
  install(FILES "${script}" DESTINATION ${folder})
endfunction()
leapp_completion(bash share/bash-completion/completions leapp)
leapp_completion(zsh share/zsh/site-functions _leapp)
