if(NOT TARGET leapp_onnxruntime_headers)
  return()
endif()

leapp_guest_library(leapp_onnxruntime EXPORTS exports.map SOURCES kernel.cpp operator.cpp
                    DEPENDS onnxruntime_headers runtime)
target_include_directories(leapp_onnxruntime PRIVATE "${PROJECT_SOURCE_DIR}/lib")
# ONNX Runtime unloads an operator library with its last session, which would lose the operators' domain.
target_link_options(leapp_onnxruntime PRIVATE LINKER:-z,nodelete)
