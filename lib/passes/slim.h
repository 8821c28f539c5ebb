#pragma once

#include "program/program.h"

namespace leapp {

/// Blanks, in every module, the code of the kernels that the program does not list.
Program slim(Program program);

/// The same for one module.
void slim_module(Program& program, ModuleId module);

}  // namespace leapp
