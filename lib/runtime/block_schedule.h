#pragma once

#include "runtime/lowered_call.h"
#include "runtime/schedule.h"

namespace leapp {

/// Merges the steps of a block, puts them in chains, and says which start early, as the schedule asks.
std::vector<CallStep> schedule_block(const LoweredCall& call, const Block& block, const Schedule& schedule,
                                     std::vector<CallStep> steps);

}  // namespace leapp
