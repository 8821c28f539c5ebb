#pragma once

#include "program/program.h"

namespace leapp {

/// Returns the same program with its buffers in the opposite order in memory, and with unused buffers of
/// arbitrary bytes between them. It is the control of an experiment: if its results differ from the
/// original's, some kernel went outside its buffers, and the inputs are not ones that the program accepts.
Program with_control_layout(Program program);

}  // namespace leapp
