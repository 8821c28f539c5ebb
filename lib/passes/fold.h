#pragma once

#include "program/program.h"

namespace leapp {

/// Moves the operations that depend only on constants to load time, and makes constants of what they write.
Program fold(Program program);

/// The reverse, for looking at a call step by step: every operation runs in each call again, as near to its
/// traced place as its number tells.
Program unfold(Program program);

}  // namespace leapp
