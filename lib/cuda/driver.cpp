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
                .remedy = "run this on a machine with an NVIDIA GPU and driver 580 or later"}};
}

template <typename Function>
void resolve(void* library, const char* name, Function& function) {
  function = reinterpret_cast<Function>(dlsym(library, name));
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

void check(CUresult result, std::string_view action) {
  if (result == CUDA_SUCCESS) return;
  throw Error{{.code = ExitCode::kNoGpu,
               .summary = formatted("cannot {}", action),
               .cause = "the driver reports " + describe(result),
               .remedy = "run `leapp doctor` to check the GPU and its driver"}};
}

}  // namespace leapp
