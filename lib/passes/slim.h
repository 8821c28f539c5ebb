#pragma once

#include <set>
#include <string>

#include "program/program.h"

namespace leapp {

/// Removes from every cubin and all PTX the kernels that the program does not list. Where a module can only
/// be blanked, the regions that launch its kernels get a note that says why.
Program slim(Program program);

/// The same for the modules alone. It gives, for each, why it was only blanked, or nothing.
Table<ModuleId, std::string> slim_modules(Table<ModuleId, Module>& modules,
                                          const Table<KernelId, Kernel>& kernels);

/// Only zeroes the code of those kernels, which makes a file as small but no quicker to load.
Program blank_unlisted_kernels(Program program);

/// The cubin with only the code of these kernels, and all its tables as they were.
Blob blank_cubin(const Blob& cubin, const std::set<std::string>& kernels);

}  // namespace leapp
