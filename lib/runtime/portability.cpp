#include "runtime/portability.h"

#include <algorithm>

#include "base/text.h"
#include "cuda/device.h"
#include "runtime/modules.h"

namespace leapp {

bool uses_cubin(const Module& module, const Target& target, uint32_t architecture) {
  return runs_on(target.architecture, architecture) && (!module.cubin.empty() || module.ptx.empty());
}

std::optional<PtxNeeds> ptx_needs(const Module& module) {
  if (module.ptx.empty()) return std::nullopt;
  return read_ptx_needs(text_of(module.ptx.bytes()));
}

std::optional<PtxNeeds> ptx_needs(const Program& program) {
  if (program.modules.empty()) return std::nullopt;
  PtxNeeds all;
  for (const Module& module : program.modules) {
    const std::optional<PtxNeeds> needs = ptx_needs(module);
    if (!needs) return std::nullopt;
    all.add(*needs);
  }
  return all;
}

bool has_every_cubin(const Program& program) {
  return std::ranges::none_of(program.modules, [](const Module& module) { return module.cubin.empty(); });
}

void require_architecture(const Program& program, uint32_t architecture, const std::string& gpu) {
  for (const Module& module : program.modules) {
    if (uses_cubin(module, program.target, architecture)) continue;
    const std::optional<PtxNeeds> needs = ptx_needs(module);
    if (needs && needs->compiles_for(architecture)) continue;
    Problem problem = architecture_error(program.target, architecture, gpu).problem();
    const std::string lack = formatted("a module from '{}' has {}", module.library,
                                       needs ? "PTX for " + needs->reach() : "no PTX");
    problem.cause = module.cubin.empty() ? formatted("{}, and this is sm_{}", lack, architecture)
                                         : formatted("{}, and {}", problem.cause, lack);
    problem.remedy += "; `leapp trace --portable` says what a model for other GPUs lacks";
    throw Error{std::move(problem)};
  }
}

}  // namespace leapp
