#pragma once

// The recorder sees only the pointers that the traced inputs made a program store. After a kernel has stored
// `x[0] > 50 ? rare : usual`, a kernel that reads through that word may read either buffer, even if every
// traced call chose the same one.

#include "recover/calls.h"

namespace leapp::recover {

struct Capture;

/// Adds to each call's `targets` the pointers that its work may store on other inputs, and lists them in its
/// `inferred_targets`. The order of the steps is ignored, so the result also covers what a lasting buffer
/// keeps from an earlier call.
void infer_stored_pointers(const Journal& journal, RegionCalls& region);

/// Makes a scratch buffer persistent if a later call may still find the buffer's address in memory. Such a
/// buffer must stay in one place, so it may not become a port that is bound to the caller's memory.
void keep_stored_addresses_valid(Capture& capture);

}  // namespace leapp::recover
