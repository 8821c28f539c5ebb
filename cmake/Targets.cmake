# leapp_library(NAME SOURCES ... [DEPENDS ...] [PRIVATE ...])
# A layer, built as the static library leapp_NAME. DEPENDS names other layers, PRIVATE third-party targets.
function(leapp_library name)
  cmake_parse_arguments(arg "" "" "SOURCES;DEPENDS;PRIVATE" ${ARGN})
  list(TRANSFORM arg_DEPENDS PREPEND leapp_)
  foreach(layer IN LISTS arg_DEPENDS)
    if(NOT TARGET ${layer})
      message(FATAL_ERROR "leapp_${name} may not use ${layer}, which is not an earlier layer")
    endif()
  endforeach()
  add_library(leapp_${name} STATIC ${arg_SOURCES})
  target_include_directories(leapp_${name} PUBLIC "${PROJECT_SOURCE_DIR}/lib")
  target_link_libraries(leapp_${name} PUBLIC ${arg_DEPENDS} PRIVATE ${arg_PRIVATE})
endfunction()

# leapp_guest_library(TARGET EXPORTS FILE SOURCES ... [DEPENDS ...])
# A shared library that is loaded into other people's processes: it exports what its version script lists
# and nothing else.
function(leapp_guest_library target)
  cmake_parse_arguments(arg "" "EXPORTS" "SOURCES;DEPENDS" ${ARGN})
  list(TRANSFORM arg_DEPENDS PREPEND leapp_)
  set(script "${CMAKE_CURRENT_SOURCE_DIR}/${arg_EXPORTS}")
  add_library(${target} SHARED ${arg_SOURCES})
  target_link_libraries(${target} PRIVATE ${arg_DEPENDS})
  target_link_options(${target} PRIVATE "LINKER:--version-script=${script}" LINKER:--exclude-libs,ALL
                      LINKER:-z,defs LINKER:--as-needed)
  set_target_properties(${target} PROPERTIES LINK_DEPENDS "${script}" INSTALL_RPATH "$ORIGIN"
                        BUILD_WITH_INSTALL_RPATH ON)
  install(TARGETS ${target} EXPORT ${target} LIBRARY DESTINATION lib)
endfunction()

# leapp_test(NAME SOURCES ... [DEPENDS ...] [PRIVATE ...])
# The doctest program NAME_test. It links only the layers it names.
function(leapp_test name)
  cmake_parse_arguments(arg "" "" "SOURCES;DEPENDS;PRIVATE" ${ARGN})
  list(TRANSFORM arg_DEPENDS PREPEND leapp_)
  add_executable(${name}_test ${arg_SOURCES})
  target_link_libraries(${name}_test PRIVATE leapp_test_main ${arg_DEPENDS} ${arg_PRIVATE})
  set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
  add_test(NAME ${name} COMMAND ${name}_test)
endfunction()
