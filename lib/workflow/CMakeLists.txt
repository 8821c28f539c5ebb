leapp_library(trace
  SOURCES installation.cpp python_startup.cpp trace.cpp trace_experiments.cpp trace_process.cpp trace_recording.cpp
          trace_survey.cpp
  DEPENDS annotate cuda effects passes recover validate)
add_dependencies(leapp_trace leapp_record)

leapp_library(workflow
  SOURCES described_export.cpp doctor.cpp input.cpp live_validation.cpp onnxruntime.cpp output.cpp pictures.cpp
          port_files.cpp running.cpp stages.cpp triton.cpp
  DEPENDS container cuda effects engines live nvrtc onnx passes profile report trace validate
  PRIVATE ${CMAKE_DL_LIBS})
add_dependencies(leapp_workflow leapp_tap)
target_compile_definitions(leapp_workflow PUBLIC LEAPP_VERSION="${PROJECT_VERSION}")
