# In the order of the layers: each uses only those before it.
foreach(layer base tensor program cuda code container annotate journal record recover passes onnx runtime
        validate profile report workflow python)
  if(EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/${layer}/CMakeLists.txt")
    add_subdirectory(${layer})
  endif()
endforeach()
