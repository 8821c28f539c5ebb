include(trace.cmake OPTIONAL)

leapp_library(workflow
  SOURCES doctor.cpp input.cpp output.cpp port_files.cpp running.cpp stages.cpp
  DEPENDS container cuda effects nvrtc onnx passes profile report trace validate
  PRIVATE ${CMAKE_DL_LIBS})
target_compile_definitions(leapp_workflow PUBLIC LEAPP_VERSION="${PROJECT_VERSION}")
