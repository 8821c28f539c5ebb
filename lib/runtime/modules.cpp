#include "runtime/modules.h"

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace leapp {
namespace {

constexpr uint32_t kFirstArchitectureWithClusters = 90;
constexpr uint64_t kMaxPortableClusterBlocks = 8;

Error wrong_code(std::string cause) {
  return Error{{.summary = "cannot load the model's code",
                .cause = std::move(cause),
                .remedy = "check the file with `leapp validate --static`, or trace the program again"}};
}

uint64_t volume(const Dim3& size) { return uint64_t{size[0]} * size[1] * size[2]; }

uint32_t attribute_of(CUfunction function, CUfunction_attribute attribute) {
  int value = 0;
  check(driver().cuFuncGetAttribute(&value, attribute, function), "query a kernel");
  return value;
}

/// The cluster size that was compiled into the kernel, or zeros.
Dim3 required_cluster(CUfunction function) {
  return {attribute_of(function, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH),
          attribute_of(function, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT),
          attribute_of(function, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH)};
}

}  // namespace

Error architecture_error(const Target& target, uint32_t architecture, const std::string& gpu) {
  return Error{{.code = ExitCode::kNoGpu,
                .summary = "cannot run the model on " + gpu,
                .cause = formatted("its machine code was traced on sm_{} ({}) and does not run on sm_{}",
                                   target.architecture, target.device_name, architecture),
                .remedy = formatted("run it on an sm_{} GPU, or trace the program again on an sm_{} one",
                                    target.architecture, architecture)}};
}

LoadedModule load_module(const Module& module, const Target& target, const Device& device) {
  // The driver is given no size, so it must be able to find at least a header.
  constexpr size_t kElfHeaderBytes = 64;
  const Bytes image = module.cubin.bytes();
  CUmodule loaded = nullptr;
  const CUresult result = image.size() < kElfHeaderBytes ? CUDA_ERROR_INVALID_IMAGE
                                                         : driver().cuModuleLoadData(&loaded, image.data());
  // Code for one exact architecture, such as sm_100a, is only found out here.
  if (result == CUDA_ERROR_NO_BINARY_FOR_GPU)
    throw architecture_error(target, device.architecture, device.name);
  const std::string what = formatted("a module from '{}'", module.library);
  if (result != CUDA_ERROR_INVALID_IMAGE && result != CUDA_ERROR_INVALID_PTX) {
    check(result, "load " + what);
    return LoadedModule{loaded};
  }
  if (device.driver_version >= target.driver_version) {
    throw wrong_code(formatted("the driver reports {} for {}", describe(result), what));
  }
  throw Error{
      {.code = ExitCode::kNoGpu,
       .summary = "cannot load " + what,
       .cause = formatted("it was traced with a driver for CUDA {}, and this one, for CUDA {}, reports {}",
                          cuda_version_text(target.driver_version), cuda_version_text(device.driver_version),
                          describe(result)),
       .remedy = "upgrade the NVIDIA driver"}};
}

CUfunction find_function(CUmodule module, const std::string& symbol) {
  CUfunction function = nullptr;
  const CUresult result = driver().cuModuleGetFunction(&function, module, symbol.c_str());
  if (result == CUDA_SUCCESS) return function;
  const std::string kernel = formatted("the kernel '{}'", short_kernel_name(symbol));
  if (result != CUDA_ERROR_NOT_FOUND) check(result, "load " + kernel);
  throw wrong_code(kernel + " is not in its module");
}

CUdeviceptr find_variable(CUmodule module, const Buffer& buffer) {
  const std::string& symbol = buffer.global->symbol;
  const std::string variable = formatted("the variable '{}'", demangled(symbol));
  CUdeviceptr address = 0;
  size_t size_bytes = 0;
  const CUresult result = driver().cuModuleGetGlobal(&address, &size_bytes, module, symbol.c_str());
  if (result == CUDA_ERROR_NOT_FOUND) throw wrong_code(variable + " is not in its module");
  check(result, "load " + variable);
  if (size_bytes == buffer.size_bytes) return address;
  throw wrong_code(
      formatted("{} has {} in its module, not {}", variable, counted(size_bytes, "byte"), buffer.size_bytes));
}

void allow_shape(CUfunction function, const LaunchShape& shape, const Device& device) {
  constexpr CUfunction_attribute kSharedLimit = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
  if (shape.shared_bytes != 0 && shape.shared_bytes > attribute_of(function, kSharedLimit)) {
    check(driver().cuFuncSetAttribute(function, kSharedLimit, static_cast<int>(shape.shared_bytes)),
          formatted("give a kernel {} of shared memory", size_text(shape.shared_bytes)));
  }
  if (device.architecture < kFirstArchitectureWithClusters) return;
  const uint64_t blocks =
      std::max({volume(shape.cluster), volume(shape.preferred_cluster), volume(required_cluster(function))});
  if (blocks > kMaxPortableClusterBlocks) {
    check(driver().cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1),
          formatted("give a kernel clusters of {} blocks", blocks));
  }
}

}  // namespace leapp
