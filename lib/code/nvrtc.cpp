#include "code/nvrtc.h"

#include <dlfcn.h>
#include <nvrtc.h>

#include <array>
#include <memory>

#include "base/error.h"
#include "base/text.h"

#define LEAPP_NVRTC(function) find<decltype(function)>(#function)

namespace leapp {
namespace {

Error unusable() {
  return Error{{.code = ExitCode::kNoGpu,
                .summary = "cannot load NVRTC",
                .cause = dlerror(),
                .remedy = "use the NVRTC of CUDA 13; `leapp doctor` shows which library is found"}};
}

}  // namespace

template <typename Function>
Function* Nvrtc::find(const char* symbol) const {
  void* address = dlsym(library_, symbol);
  if (address == nullptr) throw unusable();
  return reinterpret_cast<Function*>(address);
}

Nvrtc::Nvrtc(const std::filesystem::path& library)
    : library_(dlopen(library.c_str(), RTLD_LAZY | RTLD_LOCAL)) {
  if (library_ == nullptr) throw unusable();
  int major = 0;
  int minor = 0;
  LEAPP_NVRTC(nvrtcVersion)(&major, &minor);
  // NVRTC opens its other half by name, which fails off the loader's path unless that is already loaded. If
  // it is missing here too, the log of the first compilation says so.
  const std::string builtins = formatted("libnvrtc-builtins.so.{}.{}", major, minor);
  dlopen((library.parent_path() / builtins).c_str(), RTLD_LAZY | RTLD_LOCAL);
}

Bytes Nvrtc::compile(const std::string& source, uint32_t architecture) const {
  return run(source, architecture, false);
}

Bytes Nvrtc::compile_to_ptx(const std::string& source, uint32_t architecture) const {
  Bytes text = run(source, architecture, true);
  text.pop_back();  // its terminator
  return text;
}

Bytes Nvrtc::run(const std::string& source, uint32_t architecture, bool ptx) const {
  const auto require = [&](nvrtcResult result, const std::string& log = {}) {
    if (result == NVRTC_SUCCESS) return;
    throw Error{{.code = ExitCode::kNoGpu,
                 .summary = formatted("cannot compile a kernel for sm_{}", architecture),
                 .cause = formatted("NVRTC reports {}{}{}", LEAPP_NVRTC(nvrtcGetErrorString)(result),
                                    log.empty() ? "" : ":\n", log),
                 .remedy = "use an NVRTC that knows this architecture; `leapp doctor` shows which is found"}};
  };
  nvrtcProgram program = nullptr;
  auto* const destroy = LEAPP_NVRTC(nvrtcDestroyProgram);
  require(LEAPP_NVRTC(nvrtcCreateProgram)(&program, source.c_str(), "leapp.cu", 0, nullptr, nullptr));
  const std::unique_ptr<nvrtcProgram, decltype(&nvrtcDestroyProgram)> owner{&program, destroy};

  // The cache belongs to the driver, which NVRTC would load and initialise for it.
  const std::string target = formatted("--gpu-architecture={}_{}", ptx ? "compute" : "sm", architecture);
  const std::array options{target.c_str(), "--std=c++20", "--no-cache"};
  const nvrtcResult result = LEAPP_NVRTC(nvrtcCompileProgram)(program, options.size(), options.data());
  size_t size_bytes = 0;
  require(LEAPP_NVRTC(nvrtcGetProgramLogSize)(program, &size_bytes));
  std::string log(size_bytes, '\0');
  require(LEAPP_NVRTC(nvrtcGetProgramLog)(program, log.data()));
  while (log.ends_with('\0') || log.ends_with('\n')) log.pop_back();
  require(result, log);

  require((ptx ? LEAPP_NVRTC(nvrtcGetPTXSize) : LEAPP_NVRTC(nvrtcGetCUBINSize))(program, &size_bytes));
  Bytes code(size_bytes);
  require((ptx ? LEAPP_NVRTC(nvrtcGetPTX) : LEAPP_NVRTC(nvrtcGetCUBIN))(
      program, reinterpret_cast<char*>(code.data())));
  return code;
}

}  // namespace leapp
