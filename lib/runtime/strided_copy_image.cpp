#include "runtime/strided_copy_image.h"

// The assembler reads the file, which spares a generated source that every tool would need built first.
asm(".pushsection .rodata\n"
    ".balign 16\n"
    ".globl leapp_strided_copy_fatbin\n"
    ".hidden leapp_strided_copy_fatbin\n"
    "leapp_strided_copy_fatbin:\n"
    ".incbin \"" LEAPP_STRIDED_COPY_FATBIN
    "\"\n"
    ".popsection\n");

extern "C" __attribute__((visibility("hidden"))) const unsigned char leapp_strided_copy_fatbin[];

namespace leapp {

const void* strided_copy_image() { return leapp_strided_copy_fatbin; }

}  // namespace leapp
