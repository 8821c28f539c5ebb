set(LEAPP_SAMPLE_ARCHITECTURES "75-virtual;80-real;90-real;120-real" CACHE STRING
    "The GPUs that the samples are compiled for, written as for CMAKE_CUDA_ARCHITECTURES")

set(CMAKE_CUDA_COMPILER "${CUDAToolkit_NVCC_EXECUTABLE}")
set(CMAKE_CUDA_ARCHITECTURES ${LEAPP_SAMPLE_ARCHITECTURES})
set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_CUDA_RUNTIME_LIBRARY None)  # linked by name below, for C++ and CUDA sources alike
enable_language(CUDA)

# The project's options are the host compiler's, which nvcc takes only behind -Xcompiler.
get_directory_property(host_options COMPILE_OPTIONS)
list(TRANSFORM host_options REPLACE "(.+)" "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=>\\1")
set_directory_properties(PROPERTIES COMPILE_OPTIONS "${host_options}")

function(leapp_sample name source)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE leapp_annotate CUDA::cudart_static ${ARGN})
  set_target_properties(${name} PROPERTIES
                        RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/libexec/leapp/samples"
                        INSTALL_RPATH "${LEAPP_TOOLKIT_RPATH}" BUILD_WITH_INSTALL_RPATH ON)
  install(TARGETS ${name} RUNTIME DESTINATION libexec/leapp/samples COMPONENT samples)
endfunction()

leapp_sample(nbody nbody.cu)
# CUDA::nvrtc would also link the driver, and the program could then not even start without one.
leapp_sample(nvrtc_cublas nvrtc_cublas.cpp "${CUDA_nvrtc_LIBRARY}" CUDA::cublas)
install(FILES actor_critic.py controller.py diffusion_policy.py fabric.py history.py humanoid.py
        DESTINATION libexec/leapp/samples COMPONENT samples)
install(DIRECTORY run_model DESTINATION share/leapp/samples)
