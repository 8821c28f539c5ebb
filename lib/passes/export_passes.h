#pragma once

#include "passes/lower_guards.h"

namespace leapp {

/// Runs, in order, the passes that stand between a trace and its model. Ports and results stay the same.
/// `compile` is called only if a guard is left that can fail.
Program run_export_passes(Program program, const Compiler& compile);

}  // namespace leapp
