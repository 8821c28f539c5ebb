leapp_library(onnx
  SOURCES check_model.cpp graph.cpp model_bytes.cpp triton_config.cpp write_model.cpp
  DEPENDS passes
  PRIVATE onnx)
set_source_files_properties(graph.cpp PROPERTIES COMPILE_DEFINITIONS LEAPP_PRODUCER_VERSION="${PROJECT_VERSION}")
