# Under pip, the SDKs are found or fetched as scripts/setup.sh does it.

# pip hides the packages of the environment that it installs into, where PyTorch may be.
if("$ENV{PYTHONPATH}" MATCHES "pip-build-env")
  unset(ENV{PYTHONPATH})
  unset(ENV{PYTHONNOUSERSITE})
endif()

function(leapp_set_up_sdks)
  set(roots "")
  foreach(name CUDAToolkit_ROOT ONNXRUNTIME_ROOT TORCH_ROOT)
    if(${name})
      list(APPEND roots "-D${name}=${${name}}")
    endif()
  endforeach()
  execute_process(
    COMMAND "${CMAKE_COMMAND}" -E env "LEAPP_BUILD_DIR=${PROJECT_BINARY_DIR}"
            "${PROJECT_SOURCE_DIR}/scripts/pip-sdks.sh" "${Python_EXECUTABLE}" ${roots}
    OUTPUT_VARIABLE found RESULT_VARIABLE status)
  if(NOT status EQUAL 0)
    message(FATAL_ERROR "The SDKs could not be set up, for the reason above.")
  endif()
  string(REGEX MATCHALL "[^\n]+" found "${found}")
  foreach(line IN LISTS found)
    if(line MATCHES "^-D([A-Za-z_]+)=(.*)$")
      set(${CMAKE_MATCH_1} "${CMAKE_MATCH_2}" PARENT_SCOPE)
    endif()
  endforeach()
endfunction()

# A cross build is started by scripts/wheel.sh, which has set up the SDKs for the target.
if(NOT CMAKE_CROSSCOMPILING)
  leapp_set_up_sdks()
endif()
