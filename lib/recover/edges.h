#pragma once

#include "recover/calls.h"

namespace leapp::recover {

/// Joins the regions of `program`, which were recovered from these calls. An input gets an edge if every call
/// took it from one view of one result of another region, at the distance that their order gives. Where that
/// is not simply an output, the region gains an internal output that is. Any other way in which data passes
/// between regions is a warning, and its input stays the caller's.
void add_edges(const Journal& journal, const std::vector<RegionCalls>& regions, Program& program);

}  // namespace leapp::recover
