#pragma once

#include "recover/calls.h"

namespace leapp::recover {

/// Adds the edges between the regions of `program`, which must have been recovered from `regions`.
///
/// An input gets an edge if every call took its value from the same view of the same result of another
/// region. That result must come from the current step if the other region runs earlier, and from the
/// previous step if the other region runs later. If the view is not exactly an existing output, the other
/// region gains an internal output for it. Data that passes between regions in any other way gives a warning,
/// and the model's caller still has to supply that input.
void add_edges(const Journal& journal, const std::vector<RegionCalls>& regions, Program& program);

}  // namespace leapp::recover
