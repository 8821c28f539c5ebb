# Machine code for each family of GPUs, and PTX for those to come. From sm_90 on the kernels wait first, so that
# must hold for the newest PTX too.
set(fatbin "${CMAKE_CURRENT_BINARY_DIR}/transfer_kernels.fatbin")
add_custom_command(OUTPUT "${fatbin}"
  COMMAND "${CUDAToolkit_NVCC_EXECUTABLE}" -fatbin "-I${PROJECT_SOURCE_DIR}/lib"
          "-gencode=arch=compute_75,code=[compute_75,sm_75,sm_80]"
          "-gencode=arch=compute_90,code=[compute_90,sm_90,sm_100,sm_110,sm_120]"
          "${CMAKE_CURRENT_SOURCE_DIR}/transfer_kernels.cu" -o "${fatbin}"
  DEPENDS transfer_kernels.cu transfer_kernels.h
  VERBATIM)
set_source_files_properties(transfer_image.cpp PROPERTIES
  OBJECT_DEPENDS "${fatbin}" COMPILE_DEFINITIONS "LEAPP_TRANSFER_FATBIN=\"${fatbin}\"")

leapp_library(replay
  SOURCES arena.cpp binder.cpp call_graph.cpp call_nodes.cpp call_plan.cpp driver_launch.cpp graph_allocations.cpp
          guards.cpp host_memory.cpp launcher.cpp
          lowered_call.cpp lowering.cpp model.cpp modules.cpp schedule.cpp session.cpp sharing.cpp storage.cpp
          transfer_image.cpp tuning.cpp uploader.cpp
          compile_ptx.cpp portability.cpp
  DEPENDS compile_cache cuda program ptx
  PRIVATE Threads::Threads)

leapp_guest_library(leapp_runtime EXPORTS runtime.map SOURCES c_api.cpp c_model_file.cpp DEPENDS container replay)
target_include_directories(leapp_runtime PUBLIC "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>")
target_link_libraries(leapp_runtime PUBLIC leapp_annotate)
target_compile_definitions(leapp_runtime PRIVATE LEAPP_VERSION="${PROJECT_VERSION}")
install(DIRECTORY include/leapp DESTINATION include)
