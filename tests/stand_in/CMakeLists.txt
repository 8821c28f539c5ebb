# stand_in.h says what these are. They are never installed.
set(cubin "${CMAKE_CURRENT_BINARY_DIR}/kernels.cubin")
add_custom_command(OUTPUT "${cubin}"
  COMMAND "${CUDAToolkit_NVCC_EXECUTABLE}" -cubin -arch=sm_90 "${CMAKE_CURRENT_SOURCE_DIR}/kernels.cu"
          -o "${cubin}"
  DEPENDS kernels.cu
  VERBATIM)
set(ptx "${CMAKE_CURRENT_BINARY_DIR}/kernels.ptx")
add_custom_command(OUTPUT "${ptx}"
  COMMAND "${CUDAToolkit_NVCC_EXECUTABLE}" -ptx -arch=compute_75 "${CMAKE_CURRENT_SOURCE_DIR}/kernels.cu" -o "${ptx}"
  DEPENDS kernels.cu
  VERBATIM)
add_custom_target(stand_in_kernels DEPENDS "${cubin}" "${ptx}")

function(stand_in_library name version)
  add_library(stand_in_${name} SHARED ${ARGN})
  set_target_properties(stand_in_${name} PROPERTIES OUTPUT_NAME ${name} SOVERSION ${version}
                        CXX_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
  target_link_options(stand_in_${name} PRIVATE
                      "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map" LINKER:-z,defs)
  target_link_libraries(stand_in_${name} PUBLIC leapp_cuda_headers)
  target_compile_options(stand_in_${name} PRIVATE -O0)
endfunction()

stand_in_library(cuda 1 call.cpp compiler.cpp context.cpp graphs.cpp host_kernels.cpp memory.cpp modules.cpp streams.cpp
                 transfers.cpp)
target_link_libraries(stand_in_cuda PRIVATE leapp_fatbin leapp_ptx)
target_compile_definitions(stand_in_cuda PRIVATE LEAPP_TOOLKIT_PROGRAMS="${CUDAToolkit_BIN_DIR}")
target_compile_definitions(stand_in_cuda INTERFACE LEAPP_STAND_IN_CUBIN="${cubin}" LEAPP_STAND_IN_PTX="${ptx}")
add_dependencies(stand_in_cuda stand_in_kernels)

# The same driver without the functions that CUDA 12.4 lacks.
add_library(stand_in_older_cuda SHARED $<TARGET_OBJECTS:stand_in_cuda>)
set_target_properties(stand_in_older_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1 LINKER_LANGUAGE CXX
                      LIBRARY_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/older")
target_link_options(stand_in_older_cuda PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/older.map")
target_link_libraries(stand_in_older_cuda PRIVATE leapp_fatbin leapp_ptx)

stand_in_library(cupti 13 cupti.cpp)
target_link_libraries(stand_in_cupti PRIVATE stand_in_cuda)
