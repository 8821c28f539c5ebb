#pragma once

#include <set>

#include "program/program.h"

namespace leapp {

/// `buffers`, and every buffer that their initial bytes point into, at any depth.
std::set<BufferId> with_pointees(const Region& region, std::set<BufferId> buffers);

/// Removes the buffers that no port, operation or remaining buffer refers to, then the kernels that nothing
/// launches, then the modules with no kernel or variable left. The rest keep their order.
Program remove_unused(Program program);

/// A program of that region alone, in which every id stays as it is.
Program region_alone(const Program& program, RegionId region);

/// A program of that region alone, with only its kernels and modules.
Program extract_region(const Program& program, RegionId region);

}  // namespace leapp
