leapp_library(validate
  SOURCES cases.cpp host_call.cpp proof.cpp replay.cpp result.cpp static_checks.cpp trial.cpp validate.cpp
  DEPENDS container cubin replay)
