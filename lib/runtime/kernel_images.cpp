#include "runtime/kernel_images.h"

#include <array>

#include "code/ptx_rewrite.h"
#include "program/kernel.h"

// The assembler reads each file, which spares a generated source that every tool would need built first. The
// zero byte after it ends a text.
#define LEAPP_EMBED_FILE(symbol, file)                                                      \
  asm(".pushsection .rodata\n.balign 16\n.globl " #symbol "\n.hidden " #symbol "\n" #symbol \
      ":\n.incbin \"" LEAPP_FATBINS "/" file "\"\n.byte 0\n.popsection\n");                 \
  extern "C" __attribute__((visibility("hidden"))) const char symbol[];  // NOLINT(bugprone-macro-parentheses)

#define LEAPP_EMBED(name)                              \
  LEAPP_EMBED_FILE(leapp_##name, #name ".fatbin")      \
  LEAPP_EMBED_FILE(leapp_##name##_75, #name ".75.ptx") \
  LEAPP_EMBED_FILE(leapp_##name##_90, #name ".90.ptx")

LEAPP_EMBED(transfer_kernels)
LEAPP_EMBED(condition_kernel)
LEAPP_EMBED(scalar_kernels)

namespace leapp {
namespace {

struct Images {
  const char* fatbin;
  const char* ptx_75;
  const char* ptx_90;  ///< whose kernels wait first, so that they may start early
};

/// In the order of OwnKernels.
constexpr std::array<Images, 3> kImages{{
    {leapp_transfer_kernels, leapp_transfer_kernels_75, leapp_transfer_kernels_90},
    {leapp_condition_kernel, leapp_condition_kernel_75, leapp_condition_kernel_90},
    {leapp_scalar_kernels, leapp_scalar_kernels_75, leapp_scalar_kernels_90},
}};

}  // namespace

LoadedModule load_own_kernels(OwnKernels kernels, const Device& device) {
  const Images& images = kImages.at(static_cast<size_t>(kernels));
  CUmodule module = nullptr;
  // A driver loads the machine code of its own major release of CUDA, but PTX only up to its minor release.
  CUresult result = CUDA_ERROR_UNSUPPORTED_PTX_VERSION;
  if (device.driver_version / 1000 >= CUDA_VERSION / 1000)
    result = driver().cuModuleLoadData(&module, images.fatbin);
  if (result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION) {
    const char* ptx =
        device.architecture >= kFirstArchitectureWithEarlyStarts ? images.ptx_90 : images.ptx_75;
    result = driver().cuModuleLoadData(&module, lower_ptx_version(ptx, kOldestDriver).c_str());
  }
  check(result, "load the runtime's own kernels");
  return LoadedModule{module};
}

}  // namespace leapp
