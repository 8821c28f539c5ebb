#pragma once

// Where a program's code runs. None of this needs a GPU.

#include <optional>
#include <string>

#include "code/ptx.h"
#include "cuda/device.h"
#include "program/program.h"

namespace leapp {

/// Whether a GPU of this architecture runs the module's cubin, rather than code compiled from its PTX. By
/// default its driver is taken to be new enough.
bool uses_cubin(const Module& module, const Target& target, uint32_t architecture,
                uint32_t driver_version = UINT32_MAX);

/// Unset if the module has no PTX. Throws Error if that is malformed.
std::optional<PtxNeeds> ptx_needs(const Module& module);

/// What compiling every module takes. Unset if one has no PTX, or there is no module.
std::optional<PtxNeeds> ptx_needs(const Program& program);

bool has_every_cubin(const Program& program);

/// Throws Error with ExitCode::kNoGpu, naming both, unless the program's code runs on `architecture`, as it
/// is or compiled. `gpu` completes "cannot run the model on ...".
void require_architecture(const Program& program, uint32_t architecture, const std::string& gpu);

/// Throws Error with ExitCode::kNoGpu, naming a kernel and its library, if a module that suits the GPU has
/// machine code that is too new for its driver, and no PTX to take its place.
void require_driver(const Program& program, const Device& device);

}  // namespace leapp
