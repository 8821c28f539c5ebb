#pragma once

#include "program/program.h"

namespace leapp {

/// Gives scratch buffers places in one arena, where two overlap only if the dependencies put every use of one
/// before every use of the other. No critical path grows. `link_operations` drops the plan, so it comes last.
Program plan_memory(Program program);

/// Gives every buffer memory of its own again.
Program drop_plan(Program program);

}  // namespace leapp
