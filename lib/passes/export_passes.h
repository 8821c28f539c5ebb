#pragma once

#include "program/program.h"

namespace leapp {

/// Runs, in order, the passes that stand between a trace and its model. Ports and results stay the same.
Program run_export_passes(Program program);

}  // namespace leapp
