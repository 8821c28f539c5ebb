#pragma once

#include <optional>

#include "validate/result.h"

namespace leapp {

struct ValidateOptions {
  int device = 0;
  Tolerance tolerance;
  bool static_only = false;              ///< touch no GPU, and mark every replay skipped
  std::optional<uint32_t> architecture;  ///< also check that the code runs on this one: 87 for sm_87
};

/// Makes the static checks. Unless one fails, it then replays every case of each region with state carried,
/// resets, and replays the first again. Several regions are then replayed as one in the same way. Whatever is
/// not replayed is listed as skipped, as are the cases after a fault. Failed checks and cases are results; it
/// throws Error only if the program cannot be loaded, with ExitCode::kNoGpu for a GPU that cannot be used.
///
/// The first case that fails is located by a child process, so this one must have one thread, and must not
/// have initialised CUDA.
Validation validate(const Program& program, const ValidateOptions& options = {});

class Locator;

/// Gives the first case that failed its divergence, where that can be found.
void locate_first_failure(const Program& program, Locator& locator, Validation& validation);

}  // namespace leapp
