#include "runtime/portability.h"

#include <algorithm>

#include "base/text.h"
#include "code/cubin_needs.h"
#include "runtime/modules.h"

namespace leapp {
namespace {

bool has_ptx_for(const Module& module, uint32_t architecture) {
  const std::optional<PtxNeeds> needs = ptx_needs(module);
  return needs && needs->compiles_for(architecture);
}

}  // namespace

bool uses_cubin(const Module& module, const Target& target, uint32_t architecture, uint32_t driver_version) {
  if (!runs_on(target.architecture, architecture)) return false;
  if (module.cubin.empty()) return module.ptx.empty();
  // The cubin is read only if the GPU or the driver's major release is not the one that has already run it.
  if (architecture == target.architecture && driver_version / 1000 >= target.driver_version / 1000)
    return true;
  const CubinNeeds needs = read_cubin_needs(module.cubin.bytes());
  return (!needs.exact || needs.architecture == architecture) && needs.driver_version <= driver_version;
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
    if (uses_cubin(module, program.target, architecture) || has_ptx_for(module, architecture)) continue;
    const std::optional<PtxNeeds> needs = ptx_needs(module);
    Problem problem = architecture_error(program.target, architecture, gpu).problem();
    const bool too_exact = !module.cubin.empty() && runs_on(program.target.architecture, architecture);
    const std::string lack =
        formatted("a module from '{}' {}has {}", module.library,
                  too_exact ? formatted("was compiled for sm_{}a and ", program.target.architecture) : "",
                  needs ? "PTX for " + needs->reach() : "no PTX");
    problem.cause = module.cubin.empty() ? formatted("{}, and this is sm_{}", lack, architecture)
                                         : formatted("{}, and {}", problem.cause, lack);
    problem.remedy += "; `leapp trace --portable` says what a model for other GPUs lacks";
    throw Error{std::move(problem)};
  }
}

void require_driver(const Program& program, const Device& device) {
  for (const ModuleId id : program.modules.ids()) {
    const Module& module = program.modules[id];
    if (uses_cubin(module, program.target, device.architecture, device.driver_version) ||
        has_ptx_for(module, device.architecture))
      continue;
    const auto kernel = std::ranges::find(program.kernels, id, &Kernel::module);
    const std::string what = kernel == program.kernels.end()
                                 ? "a module"
                                 : formatted("the kernel '{}'", short_kernel_name(kernel->symbol));
    throw Error{
        {.code = ExitCode::kNoGpu,
         .summary = formatted("cannot load {} from '{}'", what, module.library),
         .cause = formatted("its machine code needs a driver for CUDA {}, this one is for CUDA {}, and "
                            "it has no PTX for this GPU",
                            cuda_version_text(read_cubin_needs(module.cubin.bytes()).driver_version),
                            cuda_version_text(device.driver_version)),
         .remedy = "upgrade the NVIDIA driver, or trace a build of the program that has PTX or was "
                   "made with this driver's major release of CUDA"}};
  }
}

}  // namespace leapp
