set(corpus "${CMAKE_CURRENT_BINARY_DIR}/corpus")
file(MAKE_DIRECTORY "${corpus}")
foreach(source stores pointers features)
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
add_custom_target(kernel_corpus DEPENDS ${cubins})

leapp_test(code SOURCES cubin_test.cpp dataflow_test.cpp nvdisasm_test.cpp DEPENDS effects)
leapp_test(effects SOURCES effects_test.cpp DEPENDS effects)
set_tests_properties(effects PROPERTIES SKIP_RETURN_CODE 77)
foreach(test code_test effects_test)
  add_dependencies(${test} kernel_corpus)
  target_compile_definitions(${test} PRIVATE LEAPP_CORPUS_DIR="${corpus}")
endforeach()
