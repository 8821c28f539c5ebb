#pragma once

#include <string>

#include "program/program.h"

namespace leapp {

/// Drops each module's PTX unless it has the module's kernels, with parameters of the recorded sizes, and the
/// variables that buffers name. Every region then gets a note that says why.
Program drop_mismatched_ptx(Program program);

/// Throws Error with ExitCode::kRefused, and a list of the kernels, unless every module has PTX that later
/// architectures can compile.
void require_portable(const Program& program);

/// The program without its cubins. Throws likewise unless every module has PTX of any kind.
Program keep_only_ptx(Program program);

/// What the module's PTX lacks that the program needs; empty if nothing. Throws Error if it is not PTX.
std::string missing_from_ptx(const Program& program, ModuleId module);

}  // namespace leapp
