#pragma once

// A vendor's kernels are never disassembled, so only a replay can show that one writes a buffer which no
// traced call changed, as a matrix product does when it accumulates zeros.

#include <string>
#include <vector>

#include "program/experiments.h"
#include "validate/proof.h"

namespace leapp {

struct WriteVerdict {
  /// The buffers that a launch changed, though they are not among its writes.
  std::vector<HiddenWrite> writes;

  /// A phrase that says why not one call on made-up values ran to its end. It is empty if one did.
  std::string failure;
};

/// Runs each vendor launch of the program's only region on inputs far from the traced ones, and again with
/// non-zero values in place of the operands that the call computes for it. It runs as `run_experiment` does,
/// and what it found before a fault still counts.
WriteVerdict find_hidden_writes(const Program& program, const ProofOptions& options);

}  // namespace leapp
