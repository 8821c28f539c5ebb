leapp_library(passes
  SOURCES explain.cpp export_passes.cpp liveness.cpp prune.cpp roots.cpp slim.cpp unused.cpp
  DEPENDS container cubin)
