#pragma once

// What recovery does only for the regions of a script for NVIDIA's LEAPP, which calls them nodes.

#include "recover/calls.h"

namespace leapp::recover {

/// Leaves out the work on which no output, no state and no download depends.
///
/// NVIDIA's LEAPP puts in a node only what leads from its inputs to its outputs, so scripts do other work
/// while a call is open. Isaac Lab, for example, computes each input from the simulator's buffers just before
/// it marks that input. Those buffers would otherwise be undeclared inputs. A region with a loop or a branch
/// is left as it is.
void drop_unrelated_work(const Journal& journal, RegionCalls& region, std::vector<Note>& notes);

/// Gives the region and its ports the keys that the script wants in the pipeline's description.
void add_script_attributes(const Journal& journal, Region& region);

}  // namespace leapp::recover
