#pragma once

#include <set>
#include <string>

#include "program/program.h"

namespace leapp {

/// Blanks, in every module, the code of the kernels that the program does not list.
Program slim(Program program);

/// The module's cubin with only the code of these kernels.
Blob slim_cubin(const Blob& cubin, const std::set<std::string>& kernels);

}  // namespace leapp
