#pragma once

// The recorder clears new memory and the proof gives each buffer its own, so a program that reads memory
// before writing it can pass. Its model would not, once buffers share memory.

#include "runtime/session.h"

namespace leapp {

/// Replays the first case of the program's one region with every bit of its scratch set, and says whether a
/// result then differs, or is no longer `exact`. That may crash a kernel or hang it, and then ends the
/// process.
bool needs_clean_memory(const Program& program, Session& session, bool exact);

/// Makes persistent the scratch that may be read before it is written, so that it stays as in the proof, and
/// adds a warning.
void keep_scratch_apart(Region& region);

}  // namespace leapp
