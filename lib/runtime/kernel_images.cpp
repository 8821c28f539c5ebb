#include "runtime/lowering.h"

// The assembler reads each file, which spares a generated source that every tool would need built first.
#define LEAPP_EMBED(name)                                                                               \
  asm(".pushsection .rodata\n.balign 16\n.globl leapp_" #name "\n.hidden leapp_" #name "\nleapp_" #name \
      ":\n.incbin \"" LEAPP_FATBINS "/" #name ".fatbin\"\n.popsection\n");                              \
  extern "C" __attribute__((visibility("hidden"))) const unsigned char leapp_##name[];

LEAPP_EMBED(transfer_kernels)
LEAPP_EMBED(condition_kernel)
LEAPP_EMBED(scalar_kernels)

namespace leapp {

const void* transfer_image() { return leapp_transfer_kernels; }
const void* condition_image() { return leapp_condition_kernel; }
const void* scalar_image() { return leapp_scalar_kernels; }

}  // namespace leapp
