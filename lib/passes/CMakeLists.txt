leapp_library(passes
  SOURCES buffer_uses.cpp clean_memory.cpp control_layout.cpp copies.cpp costs.cpp early_start.cpp explain.cpp export_passes.cpp fold.cpp
          fold_guards.cpp forward.cpp generators.cpp hold_back.cpp liveness.cpp lower_guards.cpp name_ports.cpp plan_memory.cpp
          portable.cpp precedence.cpp prune.cpp removed.cpp repeats.cpp roots.cpp slim.cpp specialise.cpp
          split_scratch.cpp stepwise.cpp unused.cpp vendor.cpp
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
