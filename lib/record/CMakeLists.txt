leapp_guest_library(leapp_record
  EXPORTS exports.map
  SOURCES api_call.cpp between_calls_recorder.cpp boundary_detector.cpp call_counter.cpp call_recorder.cpp
          call_stack.cpp python_stack.cpp call_watcher.cpp conditionals.cpp content_tracker.cpp driver_state.cpp entry.cpp event_writer.cpp
          gpu.cpp graphs.cpp memory.cpp modules.cpp nvtx.cpp ptx_sources.cpp recorder.cpp recording.cpp
          request.cpp setup_log.cpp subscription.cpp value_log.cpp version_store.cpp watch_sampler.cpp watchdog.cpp
  DEPENDS annotate cubin cuda fatbin journal)
# CUPTI keeps its callback, and the watchdog its thread, for the life of the process.
target_link_options(leapp_record PRIVATE LINKER:-z,nodelete)
