#pragma once

#include "program/program.h"

namespace leapp {

/// Makes kernels wait first, where code/entry_wait.h can, so that the runtime may start them early. A
/// vendor's code is left as it is.
Program allow_early_starts(Program program);

}  // namespace leapp
