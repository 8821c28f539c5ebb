#pragma once

#include <functional>
#include <string>

#include "program/program.h"

namespace leapp {

/// Gives a module of CUDA C++ source, with a cubin for an architecture such as 90. Equal arguments give equal
/// bytes.
using Compiler = std::function<Module(const std::string& source, uint32_t architecture)>;

/// Puts a launch before each guard that compares the watched bytes on the GPU, and makes the guard watch that
/// launch's verdict. Adjacent guards stay adjacent. `compile` is called once, or never if there is no guard.
/// Without a compiler the guards stay as they are, and the host compares their bytes.
Program lower_guards(Program program, const Compiler& compile);

}  // namespace leapp
