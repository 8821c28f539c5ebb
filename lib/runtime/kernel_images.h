#pragma once

// The runtime's own kernels, which the build embeds.

#include "cuda/device.h"
#include "cuda/handles.h"

namespace leapp {

/// What transfer_kernels.cu, condition_kernel.cu and scalar_kernels.cu hold.
enum class OwnKernels { kTransfers, kCondition, kScalars };

/// Loads their fat binary, or has the driver compile their PTX if it is too old for that. The GPU's context
/// must be current.
LoadedModule load_own_kernels(OwnKernels kernels, const Device& device);

}  // namespace leapp
