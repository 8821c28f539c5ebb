find_package(doctest REQUIRED)
find_program(LEAPP_TEST_PYTHON python3 REQUIRED DOC "A Python with the packages that the tests import")

foreach(folder support stand_in base tensor program code container annotate journal record recover passes onnx
        runtime validate properties profile report cli adapters/onnxruntime adapters/triton
        python manager benchmark
        pytorch install fuzz gpu)
  add_subdirectory(${folder})
endforeach()
