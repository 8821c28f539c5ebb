leapp_guest_library(leapp_record
  EXPORTS exports.map
  SOURCES entry.cpp gpu.cpp graphs.cpp harmless.cpp markers.cpp memory.cpp modules.cpp nvtx.cpp observer.cpp
          ordering.cpp origin.cpp recorder.cpp request.cpp schedule.cpp scribe.cpp sources.cpp trails.cpp
          unmarked.cpp watchdog.cpp wipe.cpp
  DEPENDS annotate cubin cuda fatbin journal)
# CUPTI keeps its callback, and the watchdog its thread, for the life of the process.
target_link_options(leapp_record PRIVATE LINKER:-z,nodelete)
