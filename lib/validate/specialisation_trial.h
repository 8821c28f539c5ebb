#pragma once

// A compiler that is given constants may fuse other multiplications and additions, or use more registers. So
// each specialised copy is run beside its original, on the same bytes.

#include <string>

#include "validate/proof.h"

namespace leapp {

/// How many copies met each fate.
struct SpecialisationVerdict {
  size_t kept = 0;
  size_t differing = 0;  ///< they gave other bits than the original, or faulted
  size_t slower = 0;
  size_t untried = 0;  ///< they were not compiled in time or at all, or no call ran them
};

/// Compiles the program's candidates, tries them on the traced inputs and on far ones, and gives its kernels
/// those that pass. It runs as `run_experiment` does.
SpecialisationVerdict add_specialisations(Program& program, const ProofOptions& options);

}  // namespace leapp
