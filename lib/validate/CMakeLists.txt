leapp_library(validate
  SOURCES against.cpp blame.cpp cases.cpp divergence.cpp host_call.cpp locate.cpp proof.cpp replay.cpp
          result.cpp slow_motion.cpp standby.cpp static_checks.cpp trial.cpp validate.cpp
  DEPENDS container cubin replay)
