#include "record/modules.h"

#include <unistd.h>

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "cuda/driver.h"

namespace leapp::record {
namespace {

thread_local bool thread_has_unassigned = false;

/// The function and the module behind a launch handle. Most handles are really a CUkernel, which the cuFunc
/// functions do not accept.
std::pair<CUfunction, CUmodule> resolve(CUfunction handle) {
  CUmodule module = nullptr;
  if (handle == nullptr || driver().cuFuncGetModule(&module, handle) == CUDA_SUCCESS) return {handle, module};
  CUfunction function = nullptr;
  if (driver().cuKernelGetFunction(&function, reinterpret_cast<CUkernel>(handle)) != CUDA_SUCCESS ||
      driver().cuFuncGetModule(&module, function) != CUDA_SUCCESS) {
    return {};
  }
  return {function, module};
}

CUmodule module_of(CUfunction handle) { return resolve(handle).second; }

CUmodule module_of(CUkernel kernel) { return module_of(reinterpret_cast<CUfunction>(kernel)); }

CUmodule module_of(CUmodule module) { return module; }

CUmodule module_of(const CUmodule* result) { return *result; }

CUmodule module_of(CUlibrary library) {
  CUmodule module = nullptr;
  return driver().cuLibraryGetModule(&module, library) == CUDA_SUCCESS ? module : nullptr;
}

CUmodule module_of(const CUlibrary* result) { return module_of(*result); }

CUmodule module_of(const CUDA_KERNEL_NODE_PARAMS* node) {
  return node->func != nullptr ? module_of(node->func) : module_of(node->kern);
}

CUmodule module_named_by(const ApiCall& call) {
#define LEAPP_HANDLE(function, member)     \
  case CUPTI_DRIVER_TRACE_CBID_##function: \
    return module_of(static_cast<const function##_params*>(call.parameters)->member);
  switch (call.id) {
    LEAPP_HANDLE(cuLaunchKernel, f)
    LEAPP_HANDLE(cuLaunchKernel_ptsz, f)
    LEAPP_HANDLE(cuLaunchKernelEx, f)
    LEAPP_HANDLE(cuLaunchKernelEx_ptsz, f)
    LEAPP_HANDLE(cuLaunchCooperativeKernel, f)
    LEAPP_HANDLE(cuLaunchCooperativeKernel_ptsz, f)
    LEAPP_HANDLE(cuOccupancyMaxActiveBlocksPerMultiprocessor, func)
    LEAPP_HANDLE(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, func)
    LEAPP_HANDLE(cuOccupancyMaxPotentialBlockSize, func)
    LEAPP_HANDLE(cuOccupancyMaxPotentialBlockSizeWithFlags, func)
    LEAPP_HANDLE(cuOccupancyAvailableDynamicSMemPerBlock, func)
    LEAPP_HANDLE(cuOccupancyMaxPotentialClusterSize, func)
    LEAPP_HANDLE(cuOccupancyMaxActiveClusters, func)
    LEAPP_HANDLE(cuFuncGetAttribute, hfunc)
    LEAPP_HANDLE(cuFuncSetAttribute, hfunc)
    LEAPP_HANDLE(cuFuncSetCacheConfig, hfunc)
    LEAPP_HANDLE(cuFuncSetSharedMemConfig, hfunc)
    LEAPP_HANDLE(cuFuncGetModule, hfunc)
    LEAPP_HANDLE(cuFuncGetParamInfo, func)
    LEAPP_HANDLE(cuFuncLoad, function)
    LEAPP_HANDLE(cuKernelGetFunction, kernel)
    LEAPP_HANDLE(cuKernelGetAttribute, kernel)
    LEAPP_HANDLE(cuKernelSetAttribute, kernel)
    LEAPP_HANDLE(cuKernelSetCacheConfig, kernel)
    LEAPP_HANDLE(cuKernelGetParamInfo, kernel)
    LEAPP_HANDLE(cuModuleLoad, module)
    LEAPP_HANDLE(cuModuleLoadData, module)
    LEAPP_HANDLE(cuModuleLoadDataEx, module)
    LEAPP_HANDLE(cuModuleLoadFatBinary, module)
    LEAPP_HANDLE(cuModuleGetFunction, hmod)
    LEAPP_HANDLE(cuModuleGetGlobal_v2, hmod)
    LEAPP_HANDLE(cuLibraryLoadData, library)
    LEAPP_HANDLE(cuLibraryLoadFromFile, library)
    LEAPP_HANDLE(cuLibraryGetModule, pMod)
    LEAPP_HANDLE(cuLibraryGetKernel, library)
    LEAPP_HANDLE(cuLibraryGetGlobal, library)
    LEAPP_HANDLE(cuGraphAddKernelNode_v2, nodeParams)
    default: return nullptr;
  }
#undef LEAPP_HANDLE
}

/// Every cubin among `cubins` that defines the kernel, without repeats, latest first.
std::vector<const Cubin*> defining(const std::vector<Cubin>& cubins, const std::string& symbol) {
  std::vector<const Cubin*> found;
  for (const Cubin& cubin : cubins | std::views::reverse) {
    bool defines = false;
    // An announced image is in memory, so it arrives as one piece.
    cubin.image.stream([&](ByteSpan image) { defines = read_cubin(image).kernels.contains(symbol); });
    const auto same = [&](const Cubin* other) { return other->image == cubin.image; };
    if (defines && std::ranges::none_of(found, same)) found.push_back(&cubin);
  }
  return found;
}

}  // namespace

void Modules::announce(ByteSpan image) {
  Cubin cubin{Blob::copy_of(image), calling_library()};
  const std::lock_guard lock{unassigned_mutex_};
  unassigned_[gettid()].push_back(std::move(cubin));
  thread_has_unassigned = true;
}

bool Modules::has_unassigned_cubins() { return thread_has_unassigned; }

void Modules::assign_cubins(const ApiCall* call) {
  if (thread_has_unassigned) assign_cubins_to(call != nullptr ? module_named_by(*call) : nullptr);
}

void Modules::assign_cubins_to(CUmodule module) {
  if (!std::exchange(thread_has_unassigned, false)) return;
  const std::lock_guard lock{unassigned_mutex_};
  // A new cubin under a known handle means that the handle was reused.
  if (modules_.erase(module) != 0) {
    cubins_.erase(module);
    kernels_.clear();
  }
  std::ranges::move(unassigned_.extract(gettid()).mapped(), std::back_inserter(cubins_[module]));
}

// The driver cannot say which library a module came from, but it can say which module a kernel is in.
const void* Modules::loaded_as(CUmodule module, const std::string& symbol) {
  if (CUlibrary library = ptx_sources_.library_of(module)) return library;
  for (const auto& [kernel, library] : ptx_sources_.kernels_named(symbol)) {
    CUmodule holder = module_of(kernel);
    if (holder == module) return library;
    assign_cubins_to(holder);
  }
  return module;
}

std::shared_ptr<LiveModule> Modules::module_holding(CUmodule handle, const std::string& symbol) {
  const auto known = modules_.find(handle);
  if (known != modules_.end() && known->second->contents.kernels.contains(symbol)) return known->second;
  std::vector<const Cubin*> candidates = defining(cubins_[handle], symbol);
  if (candidates.empty()) {
    candidates = defining(cubins_[nullptr], symbol);
    if (candidates.size() != 1) return nullptr;
  }
  auto module = std::make_shared<LiveModule>(LiveModule{.handle = handle, .cubin = *candidates.front()});
  driver().cuCtxGetCurrent(&module->context);
  module->cubin.image.stream([&](ByteSpan image) {
    module->contents = read_cubin(image);
    module->ptx = ptx_sources_.ptx_behind(image, loaded_as(handle, symbol));
  });
  // With eager module loading, the library that owns a module was not on the stack when the cubin was
  // announced. It is on the stack now, as it uses one of the module's kernels.
  CallingLibrary& library = module->cubin.library;
  if (const CallingLibrary launcher = calling_library(); !library.vendor && !launcher.file.empty())
    library = launcher;
  library.vendor = library.vendor || library.file.empty() ||
                   std::ranges::any_of(module->contents.kernels, is_vendor_kernel);
  return modules_[handle] = module;
}

std::shared_ptr<LiveKernel> Modules::kernel(CUfunction handle) {
  CUcontext context = nullptr;
  driver().cuCtxGetCurrent(&context);
  if (const auto known = kernels_.find({context, handle}); known != kernels_.end()) return known->second;

  const auto [function, module] = resolve(handle);
  const char* symbol = nullptr;
  if (module == nullptr || driver().cuFuncLoad(function) != CUDA_SUCCESS ||
      driver().cuFuncGetName(&symbol, function) != CUDA_SUCCESS) {
    return nullptr;
  }
  assign_cubins_to(module);
  auto kernel = std::make_shared<LiveKernel>(LiveKernel{module_holding(module, symbol), function, symbol});
  size_t offset = 0;
  size_t size = 0;
  while (driver().cuFuncGetParamInfo(function, kernel->parameters.size(), &offset, &size) == CUDA_SUCCESS) {
    kernel->parameters.push_back({static_cast<uint32_t>(offset), static_cast<uint32_t>(size)});
  }
  const std::string code = kernel->module ? to_hex(kernel->module->cubin.image.digest()) : "";
  const std::string hash = to_hex(digest_of(bytes_of(code + kernel->symbol)));
  kernel->identity = formatted("{} [{}]", short_kernel_name(kernel->symbol), hash.substr(0, 8));
  return kernels_[{context, handle}] = kernel;
}

void Modules::forget(CUmodule module) {
  cubins_.erase(module);
  modules_.erase(module);
  std::erase_if(kernels_, [&](const auto& entry) {
    return !entry.second->module || entry.second->module->handle == module;
  });
}

}  // namespace leapp::record
