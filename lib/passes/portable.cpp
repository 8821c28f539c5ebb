#include "passes/portable.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "code/ptx.h"

namespace leapp {
namespace {

void require_ptx(const Program& program, bool for_later_gpus) {
  Table<ModuleId, std::set<std::string>> names(program.modules.size());
  for (const Kernel& kernel : program.kernels) names[kernel.module].insert(short_kernel_name(kernel.symbol));
  std::string list;
  for (const ModuleId id : program.modules.ids()) {
    const Module& module = program.modules[id];
    std::string remark;
    if (!module.ptx.empty()) {
      const PtxNeeds needs = read_ptx_needs(text_of(module.ptx.bytes()));
      if (!for_later_gpus || needs.suffix == 0) continue;
      remark = ", whose PTX is for " + needs.reach();
    }
    if (names[id].empty()) names[id].insert("variables");
    for (const std::string& name : names[id])
      list += formatted("\n{}, from '{}'{}", name, module.library, remark);
  }
  if (list.empty()) return;
  throw Error{{.code = ExitCode::kRefused,
               .summary = for_later_gpus ? "cannot make the trace portable" : "cannot export only PTX",
               .cause = formatted("these kernels have no {}PTX:{}", for_later_gpus ? "portable " : "", list),
               .remedy = "build your own kernels with the PTX that their machine code is made from, as `nvcc "
                         "-arch=sm_75` does; for a library that ships none, trace on each architecture"}};
}

}  // namespace

std::string missing_from_ptx(const Program& program, ModuleId module) {
  const PtxContents contents = read_ptx(text_of(program.modules[module].ptx.bytes()));
  for (const Kernel& kernel : program.kernels) {
    if (kernel.module != module) continue;
    const auto found = contents.kernels.find(kernel.symbol);
    const bool there = found != contents.kernels.end();
    if (there && std::ranges::equal(found->second, kernel.parameters, {}, {}, &ByteRange::size_bytes))
      continue;
    return formatted("the kernel '{}' {} in its module's PTX", short_kernel_name(kernel.symbol),
                     there ? "has other parameters" : "is not");
  }
  for (const Region& region : program.regions) {
    for (const Buffer& buffer : region.buffers) {
      if (!buffer.global || buffer.global->module != module) continue;
      if (contents.other_names.contains(buffer.global->symbol)) continue;
      return formatted("the variable '{}' is not in its module's PTX", demangled(buffer.global->symbol));
    }
  }
  return {};
}

Program drop_mismatched_ptx(Program program) {
  for (const ModuleId id : program.modules.ids()) {
    Module& module = program.modules[id];
    if (module.ptx.empty()) continue;
    std::string reason;
    try {
      reason = missing_from_ptx(program, id);
    } catch (const Error& unreadable) {
      reason = unreadable.problem().cause;
    }
    if (reason.empty()) continue;
    module.ptx = {};
    for (Region& region : program.regions) {
      region.notes.push_back({false, formatted("the PTX from '{}' is not kept: {}", module.library, reason)});
    }
  }
  return program;
}

void require_portable(const Program& program) { require_ptx(program, true); }

Program keep_only_ptx(Program program) {
  require_ptx(program, false);
  for (Module& module : program.modules) module.cubin = {};
  for (Kernel& kernel : program.kernels) kernel.waits_first = false;
  return program;
}

}  // namespace leapp
