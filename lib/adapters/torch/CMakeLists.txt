if(NOT TARGET leapp_libtorch)
  return()
endif()

leapp_guest_library(leapp_torch EXPORTS exports.map
  SOURCES bundle_cache.cpp loaded_model.cpp operator.cpp streams.cpp tensors.cpp
  DEPENDS tensor runtime cuda_headers libtorch)
target_include_directories(leapp_torch PUBLIC include)
target_compile_definitions(leapp_torch PRIVATE TORCH_TARGET_VERSION=0x020A000000000000)  # 2.10
# The driver may call it for as long as a captured graph lives.
target_link_options(leapp_torch PRIVATE LINKER:-z,nodelete)
install(DIRECTORY include/leapp DESTINATION include)
