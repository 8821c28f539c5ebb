leapp_library(recover
  SOURCES access.cpp alignment.cpp calls.cpp capture.cpp checks.cpp derivation.cpp discovery.cpp
          eager_calls.cpp edges.cpp history.cpp
          inferred_buffers.cpp lifetimes.cpp observe.cpp ports.cpp producers.cpp races.cpp recover.cpp refusal.cpp
          borrowing.cpp control_flow.cpp flow_parser.cpp flow_tree.cpp frozen.cpp host_loops.cpp nesting.cpp
          argument_history.cpp binding_editor.cpp bindings.cpp counters.cpp generators.cpp marked_scalars.cpp
          script_nodes.cpp state.cpp stored_pointers.cpp unmarked.cpp usage.cpp value_layout.cpp variation.cpp
          watch.cpp watch_alignment.cpp watch_arguments.cpp watch_host_ports.cpp watch_outside.cpp
          watch_writes.cpp
  DEPENDS journal)
