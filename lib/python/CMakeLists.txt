# The build tree mirrors the installed one, so `leapp trace` finds the package beside the libraries in both.
file(GLOB sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}"
     leapp_cuda/*.py leapp_cuda/_nvidia/*.py leapp_cuda/py.typed)
set(copies "")
foreach(source IN LISTS sources)
  set(copy "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/python/${source}")
  add_custom_command(OUTPUT "${copy}" DEPENDS "${source}" COMMENT "Copying ${source}" VERBATIM
                     COMMAND "${CMAKE_COMMAND}" -E copy "${CMAKE_CURRENT_SOURCE_DIR}/${source}" "${copy}")
  list(APPEND copies "${copy}")
  cmake_path(GET source PARENT_PATH folder)
  install(FILES "${source}" DESTINATION "lib/python/${folder}")
endforeach()
add_custom_target(leapp_python ALL DEPENDS ${copies})
