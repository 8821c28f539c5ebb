# Finds the CUDA Toolkit, and tells leapp where the parts that it opens at run time are. No path is compiled
# in: they are linked from libexec/leapp/cuda, which lib/base/toolkit.h searches.

# By itself, CMake would fall back on another toolkit, or keep the one that it found before.
leapp_chosen_root(CUDAToolkit_ROOT chosen)
if(NOT chosen STREQUAL "")
  if(NOT EXISTS "${chosen}/bin/nvcc")
    leapp_reject_root(CUDAToolkit_ROOT "which has no bin/nvcc. Name CUDA Toolkit 13, or leave it out.")
  endif()
  if(CUDAToolkit_BIN_DIR)
    file(REAL_PATH "${chosen}/bin" wanted)
    file(REAL_PATH "${CUDAToolkit_BIN_DIR}" earlier)
    if(NOT wanted STREQUAL earlier)
      leapp_reject_root(CUDAToolkit_ROOT "but this build folder uses '${earlier}'. Use another build folder, or "
                        "scripts/setup.sh, which starts afresh.")
    endif()
  endif()
endif()

find_package(CUDAToolkit 13.0)
if(NOT CUDAToolkit_FOUND)
  message(FATAL_ERROR "CUDA Toolkit 13 was not found. Set CUDAToolkit_ROOT to its folder, or run "
                      "scripts/setup.sh, which makes one from NVIDIA's wheels.")
endif()
cmake_path(GET CUDAToolkit_BIN_DIR PARENT_PATH toolkit)

# CUDA's headers alone: its libraries are opened at run time, so that leapp starts without a driver.
find_path(LEAPP_CUPTI_INCLUDE cupti.h REQUIRED HINTS ${CUDAToolkit_INCLUDE_DIRS} "${toolkit}/extras/CUPTI/include")
add_library(leapp_cuda_headers INTERFACE)
target_include_directories(leapp_cuda_headers SYSTEM INTERFACE ${CUDAToolkit_INCLUDE_DIRS}
                           "${LEAPP_CUPTI_INCLUDE}")

# For programs installed in a folder of libexec/leapp.
set(LEAPP_TOOLKIT_RPATH "$ORIGIN/../cuda/lib;/usr/local/cuda/lib64")

# leapp_toolkit_part(FOLDER FILE [NO_COPY])
# An installed tree gets a copy of a part that would go away with the checkout, and a link to any other that
# leapp would not find by itself. Of several files with one name, the first that suits the target is taken.
function(leapp_toolkit_part folder part)
  cmake_path(GET part FILENAME name)
  set(destination "libexec/leapp/cuda/${folder}")
  set(link "${PROJECT_BINARY_DIR}/${destination}/${name}")
  leapp_suits_target("${part}" is_usable)
  if(NOT is_usable OR EXISTS "${link}")
    return()
  endif()
  file(REAL_PATH "${part}" part)
  file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/${destination}")
  file(CREATE_LINK "${part}" "${link}" SYMBOLIC)

  foreach(place PROJECT_BINARY_DIR PROJECT_SOURCE_DIR)
    file(REAL_PATH "${${place}}" transient)
    cmake_path(IS_PREFIX transient "${part}" goes_away)
    if(goes_away)
      if(NOT "NO_COPY" IN_LIST ARGN)
        install(PROGRAMS "${part}" DESTINATION "${destination}" RENAME "${name}" COMPONENT cuda)
      endif()
      return()
    endif()
  endforeach()
  file(REAL_PATH /usr/local/cuda usual)
  cmake_path(IS_PREFIX usual "${part}" is_searched)
  if(NOT is_searched)
    install(FILES "${link}" DESTINATION "${destination}" COMPONENT cuda)
  endif()
endfunction()

file(REMOVE_RECURSE "${PROJECT_BINARY_DIR}/libexec/leapp/cuda")
set(builtins "libnvrtc-builtins.so.${CUDAToolkit_VERSION_MAJOR}.${CUDAToolkit_VERSION_MINOR}")
foreach(folder "${CUDAToolkit_LIBRARY_DIR}" "${toolkit}/extras/CUPTI/lib64")
  foreach(name libcupti.so.13 libnvrtc.so.13 ${builtins})
    leapp_toolkit_part(lib "${folder}/${name}")
  endforeach()
endforeach()
# Only a sample needs these, and they weigh hundreds of megabytes.
foreach(name libcublas.so.13 libcublasLt.so.13)
  leapp_toolkit_part(lib "${CUDAToolkit_LIBRARY_DIR}/${name}" NO_COPY)
endforeach()
foreach(folder "${CUDAToolkit_BIN_DIR}" "${PROJECT_BINARY_DIR}/tools/nvdisasm/nvidia/cu13/bin")
  leapp_toolkit_part(bin "${folder}/nvdisasm")
endforeach()
