#include "cuda/driver.h"

#include <dlfcn.h>

#include "base/error.h"
#include "base/text.h"

namespace leapp {
namespace {

Error unusable_driver(std::string cause) {
  return Error{{.code = ExitCode::kNoGpu,
                .summary = "cannot load the NVIDIA driver",
                .cause = std::move(cause),
                .remedy = "run this on a machine with an NVIDIA GPU and a driver for CUDA 12.4 or later; "
                          "`leapp trace` needs one for CUDA 13.0, which is driver 580"}};
}

template <typename Function>
void resolve(void* library, const char* name, Function& function) {
  function = reinterpret_cast<Function>(dlsym(library, name));
  // CUDA 12.8 added this version. The first has the same parameters, and differs only in its errors.
  if (function == nullptr && std::string_view{name} == "cuEventElapsedTime_v2")
    function = reinterpret_cast<Function>(dlsym(library, "cuEventElapsedTime"));
  if (function == nullptr) throw unusable_driver(formatted("libcuda.so.1 is too old: it has no {}", name));
}

Driver load_driver() {
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw unusable_driver(dlerror());
  Driver table;
#define LEAPP_QUOTE(name) #name
#define LEAPP_RESOLVE(function) resolve(library, LEAPP_QUOTE(function), table.function);
  LEAPP_DRIVER_FUNCTIONS(LEAPP_RESOLVE)
  return table;
}

}  // namespace

const Driver& driver() {
  static const Driver kTable = load_driver();
  return kTable;
}

std::string describe(CUresult result) {
  const char* name = nullptr;
  const char* meaning = nullptr;
  driver().cuGetErrorName(result, &name);
  driver().cuGetErrorString(result, &meaning);
  if (name == nullptr || meaning == nullptr) return formatted("CUDA error {}", static_cast<int>(result));
  return formatted("{} ({})", name, meaning);
}

bool is_fault(CUresult result) {
  switch (result) {
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_LAUNCH_FAILED:
    case CUDA_ERROR_TENSOR_MEMORY_LEAK: return true;
    default: return false;
  }
}

void check(CUresult result, std::string_view action) {
  if (result == CUDA_SUCCESS) return;
  Problem problem{.code = ExitCode::kNoGpu,
                  .summary = formatted("cannot {}", action),
                  .cause = "the driver reports " + describe(result),
                  .remedy = "run `leapp doctor` to check the GPU and its driver"};
  if (is_fault(result)) {
    problem.code = ExitCode::kDiffers;
    problem.cause = "a kernel faulted: " + problem.cause;
    problem.remedy = "check that inputs used as indices are in range; compute-sanitizer names the kernel";
  } else if (result == CUDA_ERROR_OUT_OF_MEMORY) {
    problem.remedy = "free some GPU memory, or choose another GPU";
  }
  throw Error{std::move(problem)};
}

}  // namespace leapp
