# Finds PyTorch 2.10 or later, and if it is there defines the target leapp_libtorch and LEAPP_TORCH_DIR.
#
# TORCH_ROOT, a CMake or an environment variable, names libtorch or the package folder `torch`. Without it, the
# package is the one that scripts/torch.sh fetched, or else that of the Python in use, or else only the headers that
# the script fetched. PyTorch's own CMake package is not used: the adapter needs only headers and one library, and
# that package demands a CUDA Toolkit to match.

# Sets VARIABLE to what is wrong with ROOT, or to nothing.
function(leapp_torch_fault root variable)
  set(${variable} "" PARENT_SCOPE)
  # The first header came with 2.10.
  foreach(part include/torch/csrc/stable/c/shim.h lib/libtorch_cpu.so)
    if(NOT EXISTS "${root}/${part}")
      set(${variable} "has no ${part}, as PyTorch 2.10 and later have" PARENT_SCOPE)
    endif()
  endforeach()
endfunction()

# Sets VARIABLE to the folder of the first torch that these Pythons have, without importing it.
function(leapp_torch_of_python variable)
  set(${variable} "" PARENT_SCOPE)
  foreach(python IN LISTS ARGN)
    execute_process(
      COMMAND "${python}" -c "import importlib.util as u; print(u.find_spec('torch').submodule_search_locations[0])"
      OUTPUT_VARIABLE folder OUTPUT_STRIP_TRAILING_WHITESPACE RESULT_VARIABLE status ERROR_QUIET)
    if(status EQUAL 0)
      set(${variable} "${folder}" PARENT_SCOPE)
      return()
    endif()
  endforeach()
endfunction()

# Defines leapp_libtorch as an empty library with the name of PyTorch's. The adapter then asks the loader for that
# name, and its calls are bound to the real library in the process that loads it.
function(leapp_empty_libtorch headers)
  set(folder "${PROJECT_BINARY_DIR}/CMakeFiles/empty-libtorch")
  file(CONFIGURE OUTPUT "${folder}/empty.c" CONTENT "")
  add_library(leapp_libtorch SHARED "${folder}/empty.c")
  set_target_properties(leapp_libtorch PROPERTIES OUTPUT_NAME torch_cpu LIBRARY_OUTPUT_DIRECTORY "${folder}"
                        EXPORT_COMPILE_COMMANDS OFF)
  target_include_directories(leapp_libtorch SYSTEM INTERFACE "${headers}")
  target_link_options(leapp_libtorch INTERFACE LINKER:-z,undefs LINKER:--no-as-needed)
endfunction()

function(leapp_find_torch)
  set(fetched_headers "${PROJECT_BINARY_DIR}/torch-headers/torch")
  leapp_chosen_root(TORCH_ROOT root)
  if(NOT root STREQUAL "")
    leapp_torch_fault("${root}" fault)
    if(fault)
      leapp_reject_root(TORCH_ROOT "which ${fault}. Name libtorch or the package folder `torch`.")
    endif()
  else()
    set(root "${PROJECT_BINARY_DIR}/torch/torch")
    if(NOT EXISTS "${root}")
      leapp_torch_of_python(root ${Python_EXECUTABLE} ${LEAPP_TEST_PYTHON} python3)
    endif()
    set(fault "was not found")
    if(root)
      leapp_torch_fault("${root}" fault)
    endif()
    if(fault AND EXISTS "${fetched_headers}")
      set(root "${fetched_headers}")
    elseif(fault)
      string(STRIP "${root} ${fault}" fault)
      message(STATUS "Skipping libleapp_torch.so: PyTorch ${fault}. Install torch>=2.10, or set TORCH_ROOT.")
      return()
    endif()
  endif()

  message(STATUS "Found PyTorch: ${root}")
  set(LEAPP_TORCH_DIR "${root}" PARENT_SCOPE)
  # Its include folder also has fmt and other libraries, which would hide those that leapp is built with.
  string(MD5 name "${root}")
  set(headers "${PROJECT_BINARY_DIR}/CMakeFiles/torch-${name}")
  file(MAKE_DIRECTORY "${headers}")
  file(CREATE_LINK "${root}/include/torch" "${headers}/torch" SYMBOLIC)
  leapp_suits_target("${root}/lib/libtorch_cpu.so" can_link)
  if(can_link)
    add_library(leapp_libtorch SHARED IMPORTED)
    set_target_properties(leapp_libtorch PROPERTIES IMPORTED_LOCATION "${root}/lib/libtorch_cpu.so"
                          INTERFACE_INCLUDE_DIRECTORIES "${headers}")
  else()
    leapp_empty_libtorch("${headers}")
  endif()
endfunction()

leapp_find_torch()
