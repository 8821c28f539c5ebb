#pragma once

#include "runtime/model.h"
#include "runtime/work.h"

namespace leapp {

/// The work that does an operation on the buffers of `storage`. A copy or a fill is the driver's own where
/// the driver accepts it, and otherwise a launch of the strided-copy kernel. The model's context must be
/// current. A guard only copies the bytes that it watches to `landing`, which is pinned memory.
GpuWork lower(const Operation& operation, const RegionStorage& storage, const Model& model,
              std::byte* landing);

}  // namespace leapp
