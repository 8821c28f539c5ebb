leapp_library(passes
  SOURCES costs.cpp dead_regions.cpp explain.cpp export_passes.cpp fold_guards.cpp liveness.cpp lower_guards.cpp name_ports.cpp
          prune.cpp removed.cpp roots.cpp
          portable.cpp slim.cpp unused.cpp
          copies.cpp early_start.cpp fold.cpp forward.cpp hold_back.cpp plan_memory.cpp precedence.cpp rename.cpp repeats.cpp uses.cpp
  DEPENDS container cubin ptx)

# The source of the guards' kernel as a string literal, with its one header in place, for NVRTC.
set(layout_file "${PROJECT_SOURCE_DIR}/lib/program/guard_layout.h")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS compare.cu "${layout_file}")
file(READ "${layout_file}" layout)
file(READ compare.cu source)
string(REPLACE "#pragma once" "" layout "${layout}")
string(REPLACE "#include \"program/guard_layout.h\"" "${layout}" source "${source}")
file(CONFIGURE OUTPUT compare_source.inc CONTENT "R\"cuda(@source@)cuda\"\n" @ONLY)
target_include_directories(leapp_passes PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
