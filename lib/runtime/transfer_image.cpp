#include "runtime/lowering.h"

// The assembler reads the file, which spares a generated source that every tool would need built first.
asm(".pushsection .rodata\n"
    ".balign 16\n"
    ".globl leapp_transfer_fatbin\n"
    ".hidden leapp_transfer_fatbin\n"
    "leapp_transfer_fatbin:\n"
    ".incbin \"" LEAPP_TRANSFER_FATBIN
    "\"\n"
    ".popsection\n");

extern "C" __attribute__((visibility("hidden"))) const unsigned char leapp_transfer_fatbin[];

namespace leapp {

const void* transfer_image() { return leapp_transfer_fatbin; }

}  // namespace leapp
