#pragma once

#include "program/program.h"

namespace leapp {

/// Returns a program of one region in the form that can be compared with eager after each operation: no two
/// buffers share memory, and the operations of the load block run in every call, where their origins say
/// that eager ran them.
Program make_stepwise(const Program& program, RegionId region);

}  // namespace leapp
