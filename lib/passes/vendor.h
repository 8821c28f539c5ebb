#pragma once

// A vendor's kernel is never disassembled, so it counts as writing every scratch buffer that it is given. A
// library also puts several tensors in one workspace, such as a convolution's transposed input and weights,
// or gives one workspace to all its launches.
// `trace` tries which of those the launches really use (validate/vendor_trial.h), and export acts on that.

#include <map>
#include <vector>

#include "program/program.h"

namespace leapp {

/// Returns the launch if the operation runs a vendor's kernel, and null otherwise.
const Launch* vendor_launch(const Program& program, const Operation& operation);

/// Returns the scratch buffers that vendor launches have pointers into, each with its parts in order. A
/// buffer has several parts only if it looks like a workspace: each part then starts where a launch enters
/// it.
std::map<BufferId, std::vector<BufferPart>> find_vendor_parts(const Program& program, const Region& region);

/// Returns the buffers that last from call to call, and that only fills and vendor launches of the call block
/// use, as they do cuBLAS's workspace. There are only a few, since each takes a trial.
std::vector<BufferId> find_lasting_workspaces(const Program& program, const Region& region);

/// Makes a buffer of each part of a `separable` one, takes what a launch only reads out of its writes, and
/// gives uses of a workspace that has `restarts` different buffers, where that lets them overlap.
Program loosen_vendor_kernels(Program program);

Program forget_vendor_findings(Program program);

}  // namespace leapp
