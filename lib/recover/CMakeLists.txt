leapp_library(recover
  SOURCES calls.cpp draft.cpp edges.cpp history.cpp lifetimes.cpp observe.cpp one_off.cpp operations.cpp outside.cpp
          ports.cpp races.cpp recover.cpp refusal.cpp runs.cpp series.cpp sources.cpp state.cpp state_checks.cpp touch.cpp
          usage.cpp variation.cpp
          evidence.cpp inferred_buffers.cpp inferred_transfers.cpp unmarked.cpp
  DEPENDS journal)
