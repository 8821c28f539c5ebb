#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <memory>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "code/compile_cache.h"
#include "code/ptx_rewrite.h"
#include "cuda/driver.h"
#include "program/traversal.h"
#include "runtime/driver_launch.h"
#include "runtime/modules.h"
#include "runtime/portability.h"

namespace leapp {
namespace {

/// The driver reports only its CUDA version. Its own release is in its file's name: libcuda.so.580.82.07.
std::string compiler_version(const Device& device) {
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(driver().cuLinkCreate), &library);
  std::error_code unknown;
  const std::filesystem::path file =
      std::filesystem::canonical(library.dli_fname != nullptr ? library.dli_fname : "", unknown);
  return formatted("{} {} {}", device.driver_version, file.filename().string(),
                   std::filesystem::file_size(file, unknown));
}

/// PTX up to this version is offered to an older driver under that driver's own version. A later version may
/// give an old instruction a new meaning, so it is left for the driver to refuse.
constexpr uint32_t kNewestKnownPtx = 9000;

constexpr uint32_t kMostRegisters = 255;

/// For each module, the registers that a thread may have if its largest block is to fit. The compiler cannot
/// know the launches, and may want more than the traced code had. A block's warps share four register files.
Table<ModuleId, uint32_t> register_limits(const Program& program) {
  constexpr uint64_t kRegisters = 65536;
  constexpr uint64_t kFourWarps = 128;
  Table<ModuleId, uint32_t> limits;
  limits.assign(program.modules.size(), kMostRegisters);
  for (const Operation* operation : all_operations(program.regions.front())) {
    const auto* launch = std::get_if<Launch>(&operation->action);
    if (launch == nullptr) continue;
    const Dim3& block = launch->shape.block;
    const uint64_t threads = round_up(uint64_t{block[0]} * block[1] * block[2], kFourWarps);
    uint32_t& limit = limits[program.kernels[launch->kernel].module];
    limit = std::min<uint64_t>(limit, kRegisters / std::max(threads, kFourWarps) / 8 * 8);
  }
  return limits;
}

void* as_option(uintptr_t number) {
  return reinterpret_cast<void*>(number);
}  // NOLINT(performance-no-int-to-ptr)

[[noreturn]] void explain_failure(CUresult result, const std::string& messages, const Module& module,
                                  const Device& device) {
  const std::string action =
      formatted("compile a module from '{}' for sm_{}", module.library, device.architecture);
  const PtxNeeds needs = read_ptx_needs(text_of(module.ptx.bytes()));
  if (result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION || needs.driver_version() > device.driver_version) {
    throw Error{
        {.code = ExitCode::kNoGpu,
         .summary = "cannot " + action,
         .cause =
             formatted("its PTX is of version {}, from CUDA {}, and the driver is for CUDA {}{}",
                       cuda_version_text(needs.version), cuda_version_text(needs.driver_version()),
                       cuda_version_text(device.driver_version), messages.empty() ? "" : ":\n" + messages),
         .remedy = "upgrade the NVIDIA driver, or build the program with an older CUDA and trace it again"}};
  }
  throw Error{{.code = ExitCode::kNoGpu,
               .summary = "cannot " + action,
               .cause = formatted("the driver reports {}{}{}", describe(result),
                                  messages.empty() ? "" : ":\n", messages),
               .remedy = result == CUDA_ERROR_JIT_COMPILER_NOT_FOUND
                             ? "install libnvidia-ptxjitcompiler, which is part of the NVIDIA driver"
                             : "trace the program again on this GPU"}};
}

// Only the linker hands back the code that it made; cuModuleLoadData would keep it.
Bytes link(const Module& module, std::string_view ptx, uint32_t registers, const Device& device) {
  std::array<char, 8192> messages{};
  std::array options{CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, CU_JIT_MAX_REGISTERS};
  std::array<void*, 3> values{messages.data(), as_option(messages.size() - 1), as_option(registers)};
  const unsigned count = options.size() - (registers == kMostRegisters ? 1 : 0);
  const auto require = [&](CUresult result) {
    if (result != CUDA_SUCCESS) explain_failure(result, messages.data(), module, device);
  };
  CUlinkState state = nullptr;
  require(driver().cuLinkCreate(count, options.data(), values.data(), &state));
  const std::unique_ptr<CUlinkState_st, decltype(Driver::cuLinkDestroy)> owner{state, driver().cuLinkDestroy};
  for (const std::string_view unit : ptx_units(ptx)) {
    std::string text{unit};
    require(driver().cuLinkAddData(state, CU_JIT_INPUT_PTX, text.data(), text.size() + 1,
                                   module.library.c_str(), 0, nullptr, nullptr));
  }
  void* cubin = nullptr;
  size_t size_bytes = 0;
  require(driver().cuLinkComplete(state, &cubin, &size_bytes));
  return {static_cast<std::byte*>(cubin), static_cast<std::byte*>(cubin) + size_bytes};
}

}  // namespace

Bytes compile_ptx(const Module& module, const Device& device) {
  return link(module, text_of(module.ptx.bytes()), kMostRegisters, device);
}

void compile_for(const Device& device, Program& program) {
  const Table<ModuleId, uint32_t> registers = register_limits(program);
  for (const ModuleId id : program.modules.ids()) {
    Module& module = program.modules[id];
    if (!uses_cubin(module, program.target, device.architecture, device.driver_version)) {
      std::string ptx{text_of(module.ptx.bytes())};
      const bool may_wait =
          device.architecture >= kFirstArchitectureWithEarlyStarts && can_add_ptx_waits(ptx);
      std::set<std::string> waiting;
      for (Kernel& kernel : program.kernels) {
        if (kernel.module != id) continue;
        kernel.waits_first = may_wait && kernel.waits_if_compiled;
        if (kernel.waits_first) waiting.insert(kernel.symbol);
      }
      if (!waiting.empty()) ptx = add_ptx_waits(ptx, waiting);
      if (read_ptx_needs(ptx).version <= kNewestKnownPtx) ptx = lower_ptx_version(ptx, device.driver_version);
      const CompileKey key{bytes_of(ptx), device.architecture,
                           formatted("{} {}", compiler_version(device), registers[id])};
      module.cubin = Blob{cached(cache_folder(), key, [&] {
        log(LogLevel::kInfo,
            formatted("compiling PTX from '{}' for sm_{}", module.library, device.architecture));
        return link(module, ptx, registers[id], device);
      })};
    }
    module.ptx = {};
  }
}

}  // namespace leapp
