leapp_library(validate
  SOURCES attach_trace.cpp blame.cpp case_runner.cpp cases.cpp divergence.cpp edge_checks.cpp locate.cpp
          preforked_process.cpp proof.cpp replay.cpp result.cpp static_checks.cpp stepwise_replay.cpp trial.cpp
          validate.cpp
          argument_trial.cpp device_blobs.cpp experiment.cpp far_inputs.cpp launch_proof.cpp shipped.cpp snapshot.cpp
          specialisation_trial.cpp spread.cpp tolerance.cpp vendor_trial.cpp workspace_trial.cpp write_trial.cpp
  DEPENDS container cubin passes replay)

leapp_library(live SOURCES live_checker.cpp live_ports.cpp saved_case.cpp DEPENDS channel validate)

leapp_library(engines SOURCES engine.cpp DEPENDS validate PRIVATE ${CMAKE_DL_LIBS})
if(TARGET leapp_onnxruntime_headers)
  target_sources(leapp_engines PRIVATE onnxruntime.cpp)
  target_link_libraries(leapp_engines PRIVATE leapp_onnxruntime_headers)
else()
  target_sources(leapp_engines PRIVATE onnxruntime_absent.cpp)
endif()
