# CUDAToolkit_ROOT, ONNXRUNTIME_ROOT and TORCH_ROOT choose the SDKs, all by these rules.

# Sets VARIABLE to the absolute folder that the option NAME gives, or else the environment, or to nothing.
function(leapp_chosen_root name variable)
  set(root "${${name}}")
  if(root STREQUAL "")
    set(root "$ENV{${name}}")
  endif()
  if(NOT root STREQUAL "")
    get_filename_component(root "${root}" ABSOLUTE)
    # A later run of CMake, which the build may start, need not have this environment.
    set(${name} "${root}" CACHE PATH "The folder of an SDK; see docs/installing.md" FORCE)
  endif()
  set(${variable} "${root}" PARENT_SCOPE)
endfunction()

# Stops, with no fallback on another SDK. The value is forgotten, so that leaving it out next time is enough.
function(leapp_reject_root name)
  set(root "$CACHE{${name}}")
  unset(${name} CACHE)
  message(FATAL_ERROR "${name} is '${root}', " ${ARGN})
endfunction()

# Sets VARIABLE to whether FILE, a program or library of an SDK, is there and suits the target's processor. A cross
# build may take headers and nvcc from an SDK whose other files are for the building machine.
function(leapp_suits_target file variable)
  set(${variable} OFF PARENT_SCOPE)
  if(NOT EXISTS "${file}")
    return()
  endif()
  set(elf_machine_aarch64 b700)
  set(elf_machine_x86_64 3e00)
  file(READ "${file}" elf_machine OFFSET 18 LIMIT 2 HEX)
  if(NOT CMAKE_CROSSCOMPILING OR elf_machine STREQUAL "${elf_machine_${CMAKE_SYSTEM_PROCESSOR}}")
    set(${variable} ON PARENT_SCOPE)
  endif()
endfunction()

foreach(name CUDAToolkit_ROOT ONNXRUNTIME_ROOT TORCH_ROOT)
  # Only an option of this type is made absolute from the user's folder.
  set(${name} "" CACHE PATH "The folder of an SDK; see docs/installing.md")
endforeach()
