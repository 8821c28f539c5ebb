leapp_library(tensor
  SOURCES compare.cpp json_reader.cpp npy.cpp safetensors.cpp strides.cpp type.cpp
  DEPENDS base
  PRIVATE nlohmann_json::nlohmann_json)
