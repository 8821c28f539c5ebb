#pragma once

#include "program/program.h"

namespace leapp {

/// Drops the copies and fills whose bytes nothing reads, and merges those that continue one another. Then it
/// drops each copy of a whole buffer whose two ends can be one buffer. Buffers may be left unused.
Program simplify_copies(Program program);

}  // namespace leapp
