# In the order of the layers: each uses only those before it.
foreach(layer base tensor program cuda code container annotate python journal record tap recover passes
        onnx runtime adapters/onnxruntime adapters/torch validate profile report workflow)
  add_subdirectory(${layer})
endforeach()
