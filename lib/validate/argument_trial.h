#pragma once

// Frameworks pass large structs to kernels, and the unused parts of those hold stale bytes from the stack,
// which change from call to call. A real argument that changes looks the same in a recording. The GPU can
// tell the two apart: run the launch on the same buffers with other values in those bytes, and see whether
// what it writes changes.

#include <span>

#include "program/experiments.h"
#include "validate/proof.h"

namespace leapp {

struct ArgumentVerdict {
  std::optional<UsedWord> used;  ///< the first word that was found to matter
  std::string undecided;         ///< why not every word was tried on the traced inputs; empty if all were
};

/// Tries the changing words of the program's only region, on its last case and on inputs far from the traced
/// ones. No tolerance applies: if a launch varies from run to run by itself, a word matters if some byte that
/// the launch always writes the same is always different with another value of the word. A launch that faults
/// or hangs only with another value uses the word too. It runs as `run_experiment` does.
ArgumentVerdict try_changing_words(const Program& program, std::span<const ChangingLaunch> launches,
                                   const ProofOptions& options);

}  // namespace leapp
