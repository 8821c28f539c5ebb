leapp_test(tensor
  SOURCES compare_test.cpp npy_test.cpp safetensors_test.cpp strides_test.cpp type_test.cpp
  DEPENDS tensor)
