set(corpus "${CMAKE_CURRENT_BINARY_DIR}/corpus")
file(MAKE_DIRECTORY "${corpus}")
foreach(source stores pointers features large_banks registers stored_pointers)
  foreach(architecture 75 80 90 120)
    set(cubin "${corpus}/${source}.sm_${architecture}.cubin")
    add_custom_command(
      OUTPUT "${cubin}"
      COMMAND "${CUDAToolkit_NVCC_EXECUTABLE}" -cubin -arch=sm_${architecture} -o "${cubin}"
              "${CMAKE_CURRENT_SOURCE_DIR}/${source}.cu"
      DEPENDS ${source}.cu
      VERBATIM)
    list(APPEND cubins "${cubin}")
  endforeach()
endforeach()

# What ptxas makes of one kernel alone is what removing the others should leave.
function(add_corpus_cubin name architecture)
  set(cubin "${corpus}/${name}.sm_${architecture}.cubin")
  add_custom_command(
    OUTPUT "${cubin}"
    COMMAND "${CUDAToolkit_NVCC_EXECUTABLE}" -cubin -arch=sm_${architecture} -o "${cubin}" ${ARGN}
    DEPENDS "${corpus}/neighbours.ptx"
    VERBATIM)
  set(cubins ${cubins} "${cubin}" PARENT_SCOPE)
endfunction()
add_custom_command(
  OUTPUT "${corpus}/neighbours.ptx"
  COMMAND "${CUDAToolkit_NVCC_EXECUTABLE}" -ptx -lineinfo -arch=sm_75 -o "${corpus}/neighbours.ptx"
          "${CMAKE_CURRENT_SOURCE_DIR}/neighbours.cu"
  DEPENDS neighbours.cu
  VERBATIM)
foreach(architecture 75 80 90 120)
  add_corpus_cubin(neighbours ${architecture} -lineinfo "${corpus}/neighbours.ptx")
  add_corpus_cubin(middle ${architecture} -lineinfo -Xptxas --entry=middle "${corpus}/neighbours.ptx")
  add_corpus_cubin(relocatable ${architecture} -rdc=true "${corpus}/neighbours.ptx")
endforeach()

# Two sources once more, with other options.
function(add_corpus_variant name source)
  set(cubin "${corpus}/${name}.sm_90.cubin")
  add_custom_command(
    OUTPUT "${cubin}"
    COMMAND "${CUDAToolkit_NVCC_EXECUTABLE}" -cubin -o "${cubin}" "${CMAKE_CURRENT_SOURCE_DIR}/${source}" ${ARGN}
    DEPENDS ${source}
    VERBATIM)
  set(cubins ${cubins} "${cubin}" PARENT_SCOPE)
endfunction()
add_corpus_variant(variables variables.cu -arch=sm_90)
add_corpus_variant(tensor_maps stored_pointers.cu -arch=sm_90a)
add_corpus_variant(separate_registers registers.cu -arch=sm_90 -rdc=true)
add_custom_target(kernel_corpus DEPENDS ${cubins})

leapp_test(code SOURCES cubin_test.cpp dataflow_test.cpp nvdisasm_test.cpp remove_kernels_test.cpp
           entry_wait_test.cpp ptx_rewrite_test.cpp ptx_test.cpp DEPENDS effects ptx)
target_compile_definitions(code_test PRIVATE LEAPP_NVCC="${CUDAToolkit_NVCC_EXECUTABLE}")
leapp_test(effects SOURCES effects_test.cpp pointer_stores_test.cpp prologue_test.cpp special_registers_test.cpp
           DEPENDS effects)
set_tests_properties(effects PROPERTIES SKIP_RETURN_CODE 77)
foreach(test code_test effects_test)
  add_dependencies(${test} kernel_corpus)
  target_compile_definitions(${test} PRIVATE LEAPP_CORPUS_DIR="${corpus}")
endforeach()
