# CPack reads this for each kind of package. The .deb depends on the distribution's libraries, and the archive
# holds them. Neither holds any of NVIDIA's files.
if(CPACK_GENERATOR STREQUAL "DEB")
  set(components core debian)
else()
  set(components core dependencies)
endif()
set(CPACK_INSTALL_CMAKE_PROJECTS "")
foreach(component IN LISTS components)
  list(APPEND CPACK_INSTALL_CMAKE_PROJECTS "${CPACK_LEAPP_BINARY_DIR}" leapp ${component} /)
endforeach()
