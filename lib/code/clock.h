#pragma once

#include "program/kernel.h"

namespace leapp {

/// Stands among the variables that a kernel reads for what the GPU changes by itself: its clocks, its
/// counters and the place where a block happens to run. No module's variable has this name.
constexpr const char* kClockVariable = "%clock";

inline bool reads_clock(const Effects& effects) {
  return effects.analysed() && effects.reads.direct.globals.contains(kClockVariable);
}

}  // namespace leapp
