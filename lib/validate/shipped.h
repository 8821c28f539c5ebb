#pragma once

// The proof shows that the plain recording gives what eager gave on the traced inputs. Users ship something
// else: that program after pruning and the passes of export, which rely on what each operation is believed to
// read and write. A wrong belief often shows only on other inputs. So this check runs both forms side by
// side, on the traced inputs and on inputs far from them.

#include <optional>
#include <string>

#include "validate/proof.h"

namespace leapp {

struct ShippedVerdict {
  /// A phrase that says how the exported form differs from the plain recording, or that it writes a constant.
  std::optional<std::string> difference;

  /// A phrase that says which inputs could not be compared, and why. It is empty if all were.
  std::string incomplete;

  /// The exported form could not be made, or faulted on inputs that the plain recording had run on.
  bool exported_form_failed = false;
};

/// Checks the program's only region, pruned to all its results and, if it has only a few outputs, to each
/// output alone.
///
/// Made-up inputs may lie outside what a program accepts. So a replay that faults on them proves nothing
/// either way, and neither does a result that depends on where the buffers lie or on what new memory holds.
/// It runs as `run_experiment` does.
ShippedVerdict check_shipped(const Program& program, const ProofOptions& options);

}  // namespace leapp
