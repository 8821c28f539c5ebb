#pragma once

#include "cuda/device.h"
#include "program/program.h"

namespace leapp {

/// Leaves every module with a cubin for this GPU and no PTX. Where the traced cubin will not do, the driver
/// compiles the PTX, or the cache has it; such a module's kernels lose `waits_first`, which described the
/// traced code. The GPU's context must be current, and `require_architecture` must hold. Throws Error with
/// ExitCode::kNoGpu if the PTX is newer than the driver.
void compile_for(const Device& device, Program& program);

}  // namespace leapp
