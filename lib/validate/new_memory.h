#pragma once

// The recorder clears new memory and the proof gives each buffer its own, so a program that reads memory
// before writing it can pass. Its model would not, once buffers share memory or an output is
// the caller's.

#include "runtime/session.h"

namespace leapp {

/// Replays the first case of the program's one region with every bit of its scratch and its outputs set, and
/// says whether a result then differs, or is no longer `exact`. That may crash a kernel or hang it, and then
/// ends the process.
bool needs_clean_memory(const Program& program, Session& session, bool exact);

/// Gives every call the memory that the proof had: scratch that may be read before it is written becomes
/// persistent, and such outputs are cleared first. It adds a warning.
void keep_memory_clean(const Program& program, Region& region);

}  // namespace leapp
