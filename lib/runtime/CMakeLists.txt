# Machine code for each family of GPUs, and PTX for those to come. From sm_90 on the kernels wait first, so that
# must hold for the newest PTX too. The PTX is also kept as text, for a driver that is too old for the fat binary.
foreach(name transfer_kernels condition_kernel scalar_kernels)
  set(fatbin "${CMAKE_CURRENT_BINARY_DIR}/${name}.fatbin")
  set(ptx_files "")
  set(ptx_commands "")
  foreach(architecture 75 90)
    set(ptx "${CMAKE_CURRENT_BINARY_DIR}/${name}.${architecture}.ptx")
    list(APPEND ptx_files "${ptx}")
    list(APPEND ptx_commands COMMAND "${CUDAToolkit_NVCC_EXECUTABLE}" -ptx -std=c++20 "-I${PROJECT_SOURCE_DIR}/lib"
         -arch=compute_${architecture} "${CMAKE_CURRENT_SOURCE_DIR}/${name}.cu" -o "${ptx}")
  endforeach()
  add_custom_command(OUTPUT "${fatbin}" ${ptx_files}
    ${ptx_commands}
    COMMAND "${CUDAToolkit_NVCC_EXECUTABLE}" -fatbin -std=c++20 "-I${PROJECT_SOURCE_DIR}/lib"
            "-gencode=arch=compute_75,code=[compute_75,sm_75,sm_80,sm_87]"
            "-gencode=arch=compute_90,code=[compute_90,sm_90,sm_100,sm_110,sm_120]"
            "${CMAKE_CURRENT_SOURCE_DIR}/${name}.cu" -o "${fatbin}"
    DEPENDS ${name}.cu condition_kernel.h scalar_kernels.h transfer_kernels.h
            "${PROJECT_SOURCE_DIR}/lib/program/scalar_rule.h"
    VERBATIM)
  list(APPEND fatbins "${fatbin}" ${ptx_files})
endforeach()
set_source_files_properties(kernel_images.cpp PROPERTIES
  OBJECT_DEPENDS "${fatbins}" COMPILE_DEFINITIONS "LEAPP_FATBINS=\"${CMAKE_CURRENT_BINARY_DIR}\"")

leapp_library(replay
  SOURCES arena.cpp argument_nodes.cpp binder.cpp call_graph.cpp call_nodes.cpp call_plan.cpp compile_ptx.cpp
          conditional_nodes.cpp block_schedule.cpp merged_transfers.cpp prefetch.cpp seeding.cpp
          driver_launch.cpp early_starts.cpp graph_allocations.cpp guards.cpp host_memory.cpp kernel_images.cpp
          launcher.cpp long_calls.cpp lowered_call.cpp lowering.cpp model.cpp modules.cpp portability.cpp
          repeat_finder.cpp schedule.cpp session.cpp sharing.cpp stepwise_control.cpp storage.cpp streamer.cpp
          tuning.cpp uploader.cpp
  DEPENDS compile_cache cubin cuda program ptx
  PRIVATE Threads::Threads)

leapp_guest_library(leapp_runtime EXPORTS runtime.map SOURCES c_api.cpp c_model_file.cpp DEPENDS container replay)
target_include_directories(leapp_runtime PUBLIC "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>")
target_link_libraries(leapp_runtime PUBLIC leapp_annotate)
target_compile_definitions(leapp_runtime PRIVATE LEAPP_VERSION="${PROJECT_VERSION}")
install(DIRECTORY include/leapp DESTINATION include)
