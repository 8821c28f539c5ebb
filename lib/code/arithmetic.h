#pragma once

#include "code/step.h"

namespace leapp {

/// Applies an instruction that computes in registers: one with a role from kStatus to kOpaque.
void apply_arithmetic(const Step& step);

}  // namespace leapp
