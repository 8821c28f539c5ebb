leapp_library(validate
  SOURCES against.cpp blame.cpp cases.cpp divergence.cpp edge_checks.cpp host_call.cpp locate.cpp proof.cpp replay.cpp
          result.cpp slow_motion.cpp standby.cpp static_checks.cpp trial.cpp validate.cpp
          new_memory.cpp substitutes.cpp
  DEPENDS container cubin passes replay)

leapp_library(hosts SOURCES host.cpp DEPENDS validate PRIVATE ${CMAKE_DL_LIBS})
if(TARGET leapp_onnxruntime_headers)
  target_sources(leapp_hosts PRIVATE onnxruntime.cpp)
  target_link_libraries(leapp_hosts PRIVATE leapp_onnxruntime_headers)
else()
  target_sources(leapp_hosts PRIVATE onnxruntime_absent.cpp)
endif()
