#pragma once

#include "passes/liveness.h"

namespace leapp {

/// The guards that may depend on an input, a clock or an earlier call. Any other sees the same bytes in every
/// call, and tracing has shown that they are the expected ones.
OperationSets fallible_guards(const Program& program);

/// Removes the other guards, and the work that only they need. Their buffers and kernels are left unused.
Program fold_guards(Program program);

}  // namespace leapp
