// Modules, libraries that load theirs lazily, and launches.

#include "modules.h"

#include <algorithm>
#include <map>
#include <thread>
#include <utility>

#include "base/error.h"
#include "base/file.h"
#include "code/cubin.h"
#include "code/cubin_needs.h"
#include "compiler.h"
#include "cuda/device.h"
#include "host_kernels.h"
#include "memory.h"
#include "runtime/transfer_kernels.h"

struct CUfunc_st {
  CUmodule module = nullptr;
  std::string symbol;
  std::map<CUfunction_attribute, int> attributes{{CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 48 * 1024},
                                                 {CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, -1}};
};

struct CUmod_st {
  leapp::Bytes cubin;
  std::map<std::string, CUfunction> functions;
  std::map<std::string, std::span<std::byte>> variables;
};

struct CUlib_st {
  leapp::Bytes cubin;
  CUmodule module = nullptr;
};

struct CUkern_st {
  CUlibrary library = nullptr;
  std::string symbol;
};

namespace stand_in {
namespace {

using Functions = Handles<CUfunc_st>;
using Modules = Handles<CUmod_st>;
using Libraries = Handles<CUlib_st>;
using Kernels = Handles<CUkern_st>;

constexpr int kMaxSharedBytes = 227 * 1024;

leapp::CubinContents contents_of(const leapp::Bytes& cubin) {
  try {
    return leapp::read_cubin(cubin);
  } catch (const leapp::Error&) {
    throw CUDA_ERROR_INVALID_IMAGE;
  }
}

CUmodule load_module(leapp::Bytes cubin) {
  const leapp::CubinContents contents = contents_of(cubin);
  require(leapp::runs_on(contents.architecture, architecture()), CUDA_ERROR_NO_BINARY_FOR_GPU);
  require(std::cmp_less_equal(leapp::read_cubin_needs(cubin).driver_version, driver_version()),
          CUDA_ERROR_INVALID_IMAGE);
  CUmodule module = Modules::add({std::move(cubin)});
  for (const std::string& symbol : contents.kernels)
    module->functions[symbol] = Functions::add({module, symbol});
  for (const leapp::CubinVariable& variable : contents.variables) {
    if (variable.size_bytes == 0) continue;
    const std::span storage{pointer_to(allocate(variable.size_bytes, CU_MEMORYTYPE_DEVICE)),
                            variable.size_bytes};
    std::ranges::fill(storage, std::byte{});
    const std::span<std::byte> initial = find_host_variable(variable.symbol);
    if (initial.size() == storage.size()) std::ranges::copy(initial, storage.begin());
    module->variables[variable.symbol] = storage;
  }
  announce_module(module->cubin);
  return module;
}

CUmodule module_of(CUlibrary handle) {
  CUlib_st& library = Libraries::at(handle);
  if (library.module == nullptr) library.module = load_module(library.cubin);
  return library.module;
}

CUfunction function_in(CUmodule module, const std::string& symbol) {
  require(Modules::at(module).functions.contains(symbol), CUDA_ERROR_NOT_FOUND);
  return module->functions[symbol];
}

CUfunction function_of(CUkernel kernel) {
  return function_in(module_of(Kernels::at(kernel).library), kernel->symbol);
}

/// A launch may be given a CUkernel.
CUfunc_st& launched_function(CUfunction handle) {
  return Functions::at(Kernels::has(handle) ? function_of(reinterpret_cast<CUkernel>(handle)) : handle);
}

const HostKernel& host_kernel_of(const CUfunc_st& function) {
  const HostKernel* kernel = find_host_kernel(function.symbol);
  require(kernel != nullptr, CUDA_ERROR_NOT_SUPPORTED);
  return *kernel;
}

leapp::Bytes copy_parameters(const HostKernel& kernel, void** arguments, void** extra) {
  leapp::Bytes block(kernel.parameters.back().offset + kernel.parameters.back().size_bytes);
  require((arguments == nullptr) != (extra == nullptr));
  for (; extra != nullptr && extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) std::memcpy(block.data(), extra[1], block.size());
  }
  for (size_t i = 0; arguments != nullptr && i < kernel.parameters.size(); ++i) {
    std::memcpy(&block[kernel.parameters[i].offset], arguments[i], kernel.parameters[i].size_bytes);
  }
  return block;
}

/// Done before and after a kernel, this lends the module's variables to the host function.
void swap_variables(const CUmod_st& module) {
  for (const auto& [symbol, storage] : module.variables)
    std::ranges::swap_ranges(storage, find_host_variable(symbol));
}

}  // namespace

Action launch_action(const CUDA_KERNEL_NODE_PARAMS& launch) {
  CUfunc_st& function = launched_function(launch.func);
  const HostKernel& kernel = host_kernel_of(function);
  const uint64_t threads = uint64_t{launch.blockDimX} * launch.blockDimY * launch.blockDimZ;
  require(threads != 0 && threads <= 1024 && launch.gridDimX != 0 && launch.gridDimY != 0 &&
          launch.gridDimZ != 0);
  require(std::cmp_less_equal(launch.sharedMemBytes,
                              function.attributes[CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES]));
  return
      [&function, &kernel, launch, parameters = copy_parameters(kernel, launch.kernelParams, launch.extra)] {
        // The runtime's own kernels stand for copies and fills, which are neither counted nor logged.
        if (function.symbol == leapp::kStridedCopySymbol || function.symbol == leapp::kLinearCopiesSymbol) {
          if (context_fault() == CUDA_SUCCESS) kernel.run(parameters, launch.gridDimX, launch.blockDimX);
          return;
        }
        if (!may_run_kernel()) return;
        write_log("launch " + function.symbol);
        const char* chosen = std::getenv("LEAPP_STAND_IN_COPIES");
        const std::string_view copies = chosen != nullptr ? chosen : "";
        const bool is_copy = function.module->variables.empty() && !function.symbol.starts_with("leapp_");
        if (copies == (is_copy ? "slow" : "fast")) std::this_thread::sleep_for(std::chrono::milliseconds{5});
        if (copies == "wrong" && is_copy) return;
        swap_variables(Modules::at(Functions::at(&function).module));
        kernel.run(parameters, launch.gridDimX, launch.blockDimX);
        swap_variables(*function.module);
      };
}

size_t offset_of_argument(const CUDA_KERNEL_NODE_PARAMS& launch, size_t index) {
  return host_kernel_of(launched_function(launch.func)).parameters.at(index).offset;
}

void run_now(CUDA_KERNEL_NODE_PARAMS launch, std::vector<leapp::Bytes> arguments) {
  std::vector<void*> pointers;
  pointers.reserve(arguments.size());
  for (leapp::Bytes& argument : arguments) pointers.push_back(argument.data());
  launch.kernelParams = pointers.data();
  launch.extra = nullptr;
  launch_action(launch)();
}

std::vector<leapp::Bytes> arguments_of(const CUDA_KERNEL_NODE_PARAMS& launch) {
  const HostKernel& kernel = host_kernel_of(launched_function(launch.func));
  const leapp::Bytes block = copy_parameters(kernel, launch.kernelParams, launch.extra);
  std::vector<leapp::Bytes> arguments;
  arguments.reserve(kernel.parameters.size());
  for (const auto& [offset, size_bytes] : kernel.parameters)
    arguments.emplace_back(block.data() + offset, block.data() + offset + size_bytes);
  return arguments;
}

void check_attribute(const CUDA_KERNEL_NODE_PARAMS& launch, CUlaunchAttributeID id,
                     const CUlaunchAttributeValue& value) {
  require(id != CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT || driver_version() > 12040);
  if (id != CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) return;
  const auto& size = value.clusterDim;
  const bool large =
      launched_function(launch.func).attributes[CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED] != 0;
  require(size.x != 0 && launch.gridDimX % size.x == 0 && size.x * size.y * size.z <= (large ? 16U : 8U),
          CUDA_ERROR_INVALID_CLUSTER_SIZE);
}

uint64_t live_modules() { return Modules::all().size(); }

}  // namespace stand_in

using namespace stand_in;

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return STAND_IN(cuModuleLoadData, module, image)([&] { *module = load_module(cubin_for(image)); });
}

CUresult cuModuleLoad(CUmodule* module, const char* path) {
  return STAND_IN(cuModuleLoad, module, path)([&] {
    *module = load_module(cubin_for(std::string{leapp::text_of(leapp::map_file(path).bytes)}.c_str()));
  });
}

CUresult cuModuleUnload(CUmodule module) {
  return STAND_IN_ANYWHERE(cuModuleUnload, module)([&] {
    require(current_context() != nullptr, CUDA_ERROR_INVALID_CONTEXT);
    finish_all();
    for (const auto& [symbol, function] : Modules::at(module).functions) Functions::remove(function);
    for (const auto& [symbol, storage] : module->variables) {
      release(reinterpret_cast<CUdeviceptr>(storage.data()), CU_MEMORYTYPE_DEVICE);
    }
    Modules::remove(module);
  });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* symbol) {
  return STAND_IN(cuModuleGetFunction, function, module,
                  symbol)([&] { *function = function_in(module, symbol); });
}

CUresult cuModuleGetGlobal(CUdeviceptr* address, size_t* size_bytes, CUmodule module, const char* symbol) {
  return STAND_IN(cuModuleGetGlobal, address, size_bytes, module, symbol)([&] {
    require(Modules::at(module).variables.contains(symbol), CUDA_ERROR_NOT_FOUND);
    if (address != nullptr) *address = reinterpret_cast<CUdeviceptr>(module->variables[symbol].data());
    if (size_bytes != nullptr) *size_bytes = module->variables[symbol].size();
  });
}

CUresult cuLibraryLoadData(CUlibrary* library, const void* image, CUjit_option* jit_options,
                           void** jit_values, unsigned int jit_count, CUlibraryOption* options, void** values,
                           unsigned int count) {
  return STAND_IN_ANYWHERE(cuLibraryLoadData, library, image, jit_options, jit_values, jit_count, options,
                           values, count)([&] { *library = Libraries::add({cubin_for(image)}); });
}

CUresult cuLibraryGetKernel(CUkernel* kernel, CUlibrary library, const char* symbol) {
  return STAND_IN_ANYWHERE(cuLibraryGetKernel, kernel, library,
                           symbol)([&] { *kernel = Kernels::add({library, symbol}); });
}

CUresult cuLibraryGetModule(CUmodule* module, CUlibrary library) {
  return STAND_IN(cuLibraryGetModule, module, library)([&] { *module = module_of(library); });
}

CUresult cuKernelGetFunction(CUfunction* function, CUkernel kernel) {
  return STAND_IN(cuKernelGetFunction, function, kernel)([&] { *function = function_of(kernel); });
}

CUresult cuFuncLoad(CUfunction function) {
  return STAND_IN(cuFuncLoad, function)([&] { Functions::at(function); });
}

CUresult cuFuncGetModule(CUmodule* module, CUfunction function) {
  return STAND_IN(cuFuncGetModule, module, function)([&] { *module = Functions::at(function).module; });
}

CUresult cuFuncGetName(const char** name, CUfunction function) {
  return STAND_IN(cuFuncGetName, name, function)([&] { *name = Functions::at(function).symbol.c_str(); });
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t* offset, size_t* size_bytes) {
  return STAND_IN(cuFuncGetParamInfo, function, index, offset, size_bytes)([&] {
    const HostKernel& kernel = host_kernel_of(Functions::at(function));
    require(index < kernel.parameters.size());
    *offset = kernel.parameters[index].offset;
    if (size_bytes != nullptr) *size_bytes = kernel.parameters[index].size_bytes;
  });
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction function) {
  return STAND_IN(cuFuncGetAttribute, value, attribute,
                  function)([&] { *value = Functions::at(function).attributes[attribute]; });
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  return STAND_IN(cuFuncSetAttribute, function, attribute, value)([&] {
    require(attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES || value <= kMaxSharedBytes);
    Functions::at(function).attributes[attribute] = value;
  });
}

CUresult cuLaunchKernel(CUfunction function, unsigned int grid_x, unsigned int grid_y, unsigned int grid_z,
                        unsigned int block_x, unsigned int block_y, unsigned int block_z,
                        unsigned int shared_bytes, CUstream stream, void** arguments, void** extra) {
  return STAND_IN(cuLaunchKernel, function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes,
                  stream, arguments, extra)([&] {
    enqueue(stream, launch_action({function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes,
                                   arguments, extra}));
  });
}

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** arguments, void** extra) {
  return STAND_IN(cuLaunchKernelEx, config, function, arguments, extra)([&] {
    const CUDA_KERNEL_NODE_PARAMS launch{
        function,          config->gridDimX,  config->gridDimY,       config->gridDimZ, config->blockDimX,
        config->blockDimY, config->blockDimZ, config->sharedMemBytes, arguments,        extra};
    for (const CUlaunchAttribute& attribute : std::span{config->attrs, config->numAttrs}) {
      check_attribute(launch, attribute.id, attribute.value);
    }
    enqueue(config->hStream, launch_action(launch));
  });
}
