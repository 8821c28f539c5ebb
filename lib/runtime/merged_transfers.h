#pragma once

// A simulator clears many small arrays in a step, and each launch costs more than the clearing does. So the
// copies and fills that become ready together share a launch.

#include "runtime/call_plan.h"
#include "runtime/lowered_call.h"

namespace leapp {

/// Returns the steps of `block`, with small copies and fills that have the same dependencies made one step.
std::vector<CallStep> merge_transfers(const LoweredCall& call, const Block& block,
                                      std::vector<CallStep> steps);

/// The launch of a step that has other operations `with` it.
DriverLaunch merged_launch(const LoweredCall& call, const Block& block, const CallStep& step);

}  // namespace leapp
