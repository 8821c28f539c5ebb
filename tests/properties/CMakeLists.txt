leapp_test(properties SOURCES properties_test.cpp random_program.cpp DEPENDS onnx validate
           PRIVATE stand_in_cuda)
