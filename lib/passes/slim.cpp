#include "passes/slim.h"

#include "code/cubin.h"

namespace leapp {

Blob slim_cubin(const Blob& cubin, const std::set<std::string>& kernels) {
  const Blob blanked{blank_other_kernels(cubin.bytes(), kernels)};
  // The original may still be in its file, compressed, and can then be copied as it is.
  return blanked == cubin ? cubin : blanked;
}

Program slim(Program program) {
  Table<ModuleId, std::set<std::string>> used(program.modules.size());
  for (const Kernel& kernel : program.kernels) used[kernel.module].insert(kernel.symbol);
  for (const ModuleId id : program.modules.ids()) {
    program.modules[id].cubin = slim_cubin(program.modules[id].cubin, used[id]);
  }
  return program;
}

}  // namespace leapp
