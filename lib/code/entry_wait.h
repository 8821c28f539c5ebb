#pragma once

// A kernel may be started before the one that it depends on has ended only if it touches no memory until it
// has waited for that one, as `cudaGridDependencySynchronize` does. Few kernels are written so. This gives
// them that wait, at the end of their prologue, and changes nothing else that they do.
//
// Inserting instructions would move every offset that the cubin's tables hold. So the waits lie in detours
// behind the kernel; see code/prologue.h.

#include <set>
#include <string>

#include "base/bytes.h"

namespace leapp {

/// Changes those of `kernels` whose code is for sm_90 and laid out as the compiler always does, and gives
/// their symbols. Throws Error for a malformed cubin.
std::set<std::string> add_entry_waits(Bytes& cubin, const std::set<std::string>& kernels);

}  // namespace leapp
