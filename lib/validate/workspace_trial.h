#pragma once

#include "validate/proof.h"

namespace leapp {

/// Finds the `restarts` of the workspaces that last from call to call. A use of a workspace is taken to end
/// with the first launch that changes another buffer. The next use must then give the same results from other
/// bytes in the workspace, on the traced inputs and on far ones. It runs as `run_experiment` does, and marks
/// nothing in a workspace unless every call ran to its end.
void try_lasting_workspaces(Program& program, RegionId id, const ProofOptions& options);

}  // namespace leapp
