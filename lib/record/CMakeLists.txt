leapp_guest_library(leapp_record
  EXPORTS exports.map
  SOURCES api_call.cpp call_counter.cpp call_stack.cpp content_tracker.cpp entry.cpp event_writer.cpp gpu.cpp
          graphs.cpp markers.cpp memory.cpp modules.cpp nvtx.cpp ptx_sources.cpp recorder.cpp request.cpp
          trails.cpp unmarked.cpp watchdog.cpp
  DEPENDS annotate cubin cuda fatbin journal)
# CUPTI keeps its callback, and the watchdog its thread, for the life of the process.
target_link_options(leapp_record PRIVATE LINKER:-z,nodelete)
