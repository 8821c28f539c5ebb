#pragma once

// A vendor's kernels are never disassembled, so only a replay can show that one writes a buffer which no
// traced call changed, as a matrix product does when it accumulates zeros.

#include <vector>

#include "program/experiments.h"
#include "validate/proof.h"

namespace leapp {

/// Runs each vendor launch of the program's only region on inputs far from the traced ones, and again with
/// non-zero values in place of any operand that the call computed as all zeros. Returns the buffers that a
/// launch then changed, though they are not among its writes. It runs as `run_experiment` does, and what it
/// found before a fault still counts.
std::vector<HiddenWrite> find_hidden_writes(const Program& program, const ProofOptions& options);

}  // namespace leapp
