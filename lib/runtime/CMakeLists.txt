# Machine code for each family of GPUs, and PTX for those to come.
set(fatbin "${CMAKE_CURRENT_BINARY_DIR}/strided_copy.fatbin")
add_custom_command(OUTPUT "${fatbin}"
  COMMAND "${CUDAToolkit_NVCC_EXECUTABLE}" -fatbin -arch=compute_75
          -code=compute_75,sm_75,sm_80,sm_90,sm_100,sm_110,sm_120 "-I${PROJECT_SOURCE_DIR}/lib"
          "${CMAKE_CURRENT_SOURCE_DIR}/strided_copy.cu" -o "${fatbin}"
  DEPENDS strided_copy.cu strided_copy.h
  VERBATIM)
set_source_files_properties(strided_copy_image.cpp PROPERTIES
  OBJECT_DEPENDS "${fatbin}" COMPILE_DEFINITIONS "LEAPP_STRIDED_COPY_FATBIN=\"${fatbin}\"")

leapp_library(replay
  SOURCES arena.cpp call_graph.cpp call_plan.cpp guards.cpp host_memory.cpp launcher.cpp lowering.cpp model.cpp modules.cpp
          session.cpp sharing.cpp storage.cpp strided_copy_image.cpp uploader.cpp work.cpp
  DEPENDS cuda program)

leapp_guest_library(leapp_runtime EXPORTS runtime.map SOURCES c_api.cpp DEPENDS container replay)
target_include_directories(leapp_runtime PUBLIC "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>")
target_link_libraries(leapp_runtime PUBLIC leapp_annotate)
target_compile_definitions(leapp_runtime PRIVATE LEAPP_VERSION="${PROJECT_VERSION}")
install(DIRECTORY include/leapp DESTINATION include)
