#pragma once

#include "program/program.h"

namespace leapp {

/// Whether pruning has left it no port, and so no operation.
bool is_dead(const Region& region);

/// Moves those regions, which no edge may touch, to `removed_regions`. Their inputs join the first region
/// that stays, as pruned ones under their full names, so that callers may go on giving them.
Program remove_dead_regions(Program program);

}  // namespace leapp
