#pragma once

#include <optional>

#include "program/program.h"

namespace leapp {

/// An operation that could run long before its result is needed, such as the fill of a late layer's
/// workspace, keeps its buffer from sharing memory with all that runs meanwhile. This gives the region with
/// each such first user of large scratch made to wait for an operation a few steps before it is needed, or
/// nothing if it has none. The critical path stays as long as it was.
std::optional<Region> hold_back_early_starters(const Region& region);

}  // namespace leapp
