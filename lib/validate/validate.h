#pragma once

// `leapp validate`: checks a trace or a model, and replays its recorded cases.

#include <optional>

#include "validate/result.h"

namespace leapp {

struct ValidateOptions {
  int device = 0;
  Tolerance tolerance;
  bool static_only = false;              ///< do not use a GPU, and report every case as skipped
  std::optional<uint32_t> architecture;  ///< also check that the code runs on this architecture: 87 for sm_87
};

/// Runs the static checks. If they pass, it replays the cases of each region as `replay_cases` does, and then
/// those of all the regions joined. A case that is not replayed is listed as skipped. A failed check or case
/// is a result and not an exception: it throws Error only if the program cannot be loaded, with
/// ExitCode::kNoGpu if the GPU cannot be used.
///
/// A child process locates the first failure, so this process must have one thread, and must not have
/// initialised CUDA.
Validation validate(const Program& program, const ValidateOptions& options = {});

class Locator;

/// Sets the `divergence` of the first case that failed, if the locator can find it.
void locate_first_failure(const Program& program, Locator& locator, Validation& validation);

}  // namespace leapp
