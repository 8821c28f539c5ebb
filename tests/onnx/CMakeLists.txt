leapp_test(onnx SOURCES model_test.cpp DEPENDS onnx PRIVATE onnx)
