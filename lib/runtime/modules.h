#pragma once

// Loading a program's machine code, and finding things in it.

#include <string>

#include "base/error.h"
#include "cuda/device.h"
#include "cuda/handles.h"
#include "program/program.h"

namespace leapp {

/// Says that code traced on `target` cannot run on `gpu`, whose architecture is given.
Error architecture_error(const Target& target, uint32_t architecture, const std::string& gpu);

/// Leaves every module of a one-region program with a cubin for this GPU and no PTX. Where the traced cubin
/// will not do, the driver compiles the PTX, or the cache has it; such a module's kernels then wait first if
/// `waits_if_compiled` says so. The GPU's context must be current, and `require_architecture` and
/// `require_driver` must hold. Throws Error with ExitCode::kNoGpu if the driver cannot compile the PTX.
void compile_for(const Device& device, Program& program);

/// Has the driver compile the module's PTX as it is, with no cache. Several threads may call it at once.
Bytes compile_ptx(const Module& module, const Device& device);

LoadedModule load_module(const Module& module, const Target& target, const Device& device);

CUfunction find_function(CUmodule module, const std::string& symbol);

/// The address of the variable that `buffer` stands for. Throws Error if it is missing or of another size.
CUdeviceptr find_variable(CUmodule module, const Buffer& buffer);

/// Raises the function's limits on shared memory and cluster size to what a launch of this shape needs.
void allow_shape(CUfunction function, const LaunchShape& shape, const Device& device);

}  // namespace leapp
