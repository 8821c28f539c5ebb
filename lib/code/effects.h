#pragma once

#include <filesystem>
#include <optional>

#include "code/dataflow.h"
#include "program/pointer_stores.h"
#include "program/program.h"

namespace leapp {

/// Where nvdisasm is: LEAPP_NVDISASM if set (an empty value means none, a wrong one throws), else PATH, the
/// usual toolkit folders, and the folder that the build's set-up installs it in.
std::optional<std::filesystem::path> find_nvdisasm();

/// Sets every kernel's `effects` from its machine code. A kernel of a vendor module, one that the analysis
/// does not understand, and any kernel when there is no `nvdisasm`, gets the reason instead. Any threads that
/// it starts have ended when it returns. Returns where each kernel may store pointers.
PointerStores analyse_kernels(const Table<ModuleId, Module>& modules, Table<KernelId, Kernel>& kernels,
                              const std::optional<std::filesystem::path>& nvdisasm,
                              Textures textures = Textures::kPossible);

}  // namespace leapp
