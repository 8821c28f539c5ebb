#pragma once

#include "validate/proof.h"

namespace leapp {

/// Runs the vendor launches of a region one at a time, on the traced inputs and on far ones. It marks the
/// workspaces that are `separable`, and the pointers through which a launch `only_read`. It runs as
/// `run_experiment` does, and marks nothing unless every call ran to its end.
void try_vendor_launches(Program& program, RegionId id, const ProofOptions& options);

}  // namespace leapp
