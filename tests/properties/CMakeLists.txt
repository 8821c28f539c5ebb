leapp_test(properties SOURCES properties_test.cpp random_program.cpp DEPENDS nvrtc onnx validate
           PRIVATE stand_in_cuda)
target_compile_definitions(properties_test PRIVATE LEAPP_NVRTC_LIBRARY="$<TARGET_FILE:CUDA::nvrtc>")
