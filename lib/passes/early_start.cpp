#include "code/entry_wait.h"
#include "passes/optimisations.h"

namespace leapp {

Program allow_early_starts(Program program) {
  Table<ModuleId, std::set<std::string>> symbols(program.modules.size());
  for (Kernel& kernel : program.kernels) {
    const Module& module = program.modules[kernel.module];
    kernel.waits_if_compiled = !module.vendor && !module.ptx.empty();
    if (!kernel.waits_first) symbols[kernel.module].insert(kernel.symbol);
  }
  for (const ModuleId id : program.modules.ids()) {
    Module& module = program.modules[id];
    if (module.vendor || module.cubin.empty() || symbols[id].empty()) {
      symbols[id].clear();
      continue;
    }
    Bytes cubin = module.cubin.bytes();
    symbols[id] = add_entry_waits(cubin, symbols[id]);
    if (!symbols[id].empty()) module.cubin = Blob{std::move(cubin)};
  }
  for (Kernel& kernel : program.kernels) {
    kernel.waits_first = kernel.waits_first || symbols[kernel.module].contains(kernel.symbol);
  }
  return program;
}

}  // namespace leapp
