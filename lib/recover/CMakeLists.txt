leapp_library(recover
  SOURCES calls.cpp draft.cpp history.cpp lifetimes.cpp observe.cpp operations.cpp outside.cpp ports.cpp
          races.cpp recover.cpp refusal.cpp series.cpp state.cpp touch.cpp usage.cpp variation.cpp
  DEPENDS journal)
