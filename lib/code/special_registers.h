#pragma once

// A special register of PTX compiles either to a read of one of the hardware's registers, or to a load from
// the part of constant bank 0 that the driver fills for each launch. docs/effects.md has the table.

#include "code/findings.h"
#include "code/opcodes.h"

namespace leapp {

/// Notes in `findings` each special register that the instruction reads, unless the register has the same
/// value in a replay. A register that changes by itself counts as a clock. One that a CUDA graph cannot
/// reproduce, and a register of the hardware that leapp does not know, is an unsupported feature.
void note_special_registers(const Decoded& decoded, uint32_t architecture, const ParameterLayout& parameters,
                            Findings& findings);

/// Does the same for the four bytes at `offset` in the driver's part of constant bank 0.
void note_driver_constant(int64_t offset, uint32_t architecture, Findings& findings);

}  // namespace leapp
