#pragma once

#include "program/program.h"

namespace leapp {

/// Drops each copy of a whole buffer whose source and target can be one buffer without a new dependency: its
/// readers read the source, or the source's writers write the target. `region` is one of the program's.
void forward_copies(const Program& program, Region& region);

}  // namespace leapp
