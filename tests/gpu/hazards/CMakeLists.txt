set(LEAPP_HAZARD_ARCHITECTURE "90" CACHE STRING
    "The GPU that the hazard programs are compiled for; later ones use its PTX")

set(CMAKE_CUDA_COMPILER "${CUDAToolkit_NVCC_EXECUTABLE}")
set(CMAKE_CUDA_ARCHITECTURES ${LEAPP_HAZARD_ARCHITECTURE})
set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_CUDA_RUNTIME_LIBRARY None)  # linked by name below
enable_language(CUDA)

# The project's options are the host compiler's, which nvcc takes only behind -Xcompiler. A refusal takes its
# source line from -g.
add_compile_options(-O1 -g)
get_directory_property(host_options COMPILE_OPTIONS)
list(TRANSFORM host_options REPLACE "(.+)" "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=>\\1")
set_directory_properties(PROPERTIES COMPILE_OPTIONS "${host_options}")

# nvcc takes seconds for any file, so most programs are compiled as one. These have variables, calls or
# options that would touch the rest of their module.
set(apart constant_per_call function_pointer graph_conditional module_variables per_thread_stream)
list(TRANSFORM apart REPLACE "(.+)" "native/\\1.cu")
set_source_files_properties(native/per_thread_stream.cu PROPERTIES COMPILE_OPTIONS --default-stream=per-thread)

file(GLOB together CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" native/*.cu)
list(REMOVE_ITEM together ${apart} native/stored_tensor_map.cu)
list(TRANSFORM together REPLACE "(.+)" "#include \"\\1\"\n")
string(JOIN "" includes "#include \"kernels.cu\"\n" ${together})
file(CONFIGURE OUTPUT together.cu CONTENT "${includes}")

# Changing a tensor map on the GPU takes an instruction that only this architecture has in this form.
add_library(leapp_hazards_hopper OBJECT native/stored_tensor_map.cu)
target_include_directories(leapp_hazards_hopper PRIVATE .)
target_link_libraries(leapp_hazards_hopper PRIVATE leapp_annotate)
set_target_properties(leapp_hazards_hopper PROPERTIES CUDA_ARCHITECTURES 90a-real)

add_executable(leapp_hazards hazard.cpp "${CMAKE_CURRENT_BINARY_DIR}/together.cu" ${apart})
target_include_directories(leapp_hazards PRIVATE .)
target_link_libraries(leapp_hazards PRIVATE leapp_annotate leapp_hazards_hopper CUDA::cudart_static)
set_target_properties(leapp_hazards PROPERTIES
                      RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests"
                      INSTALL_RPATH "${LEAPP_TOOLKIT_RPATH}" BUILD_WITH_INSTALL_RPATH ON)
install(TARGETS leapp_hazards RUNTIME DESTINATION libexec/leapp/tests COMPONENT tests EXCLUDE_FROM_ALL)
