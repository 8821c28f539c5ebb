#pragma once

#include "recover/calls.h"

namespace leapp::recover {

/// Gives the calls of a region that has no markers those that its author might have placed, so that the rest
/// of recovery, and the proof, hold it to the same standard as any other. The ports are bytes, named `in0`,
/// `state0` and `out0`, and the notes say what each is. A marked region is left as it is. Throws a refusal.
void infer_markers(const Journal& journal, RegionCalls& region, std::vector<Note>& notes);

}  // namespace leapp::recover
