#pragma once

// The few facts about sm_90's machine code that adding a wait needs. NVIDIA documents none of them. They were
// read from nvdisasm's listings of what ptxas writes, and the tests check them against nvdisasm.

#include <cstdint>
#include <optional>

namespace leapp::sm90 {

constexpr uint32_t kArchitecture = 90;

/// The top of `high` holds the instruction's stalls and barriers.
struct Instruction {
  uint64_t low;
  uint64_t high;

  bool operator==(const Instruction&) const = default;
};

constexpr Instruction kWait{0x782e, 0x000fe20000000000};                   // ACQBULK
constexpr Instruction kStartNext{0x782d, 0x000fe20000000000};              // PREEXIT
constexpr Instruction kPadding{0x7918, 0x000fc00000000000};                // NOP
constexpr Instruction kJump{0x7947, 0x000fea0003800000};                   // BRA, to the next instruction
constexpr Instruction kEndOfCode{0xfffffffc00fc7947, 0x000fc0000383ffff};  // a jump to itself

/// Whether this is `LDC R1, c[0x0][0x28]`, with which the compiler starts every kernel.
bool loads_stack_pointer(Instruction instruction);

/// Whether the instruction is known to use only registers, constant banks and its thread's stack, and to go
/// on to the next instruction or to `target_of`. An unknown instruction is not.
bool is_private(Instruction instruction);

/// Whether the instruction may lie at another place, if a branch is given its target again.
bool is_movable(Instruction instruction);

/// Whether a thread may go on to the next instruction.
bool falls_through(Instruction instruction);

// Positions count instructions.

std::optional<int64_t> target_of(Instruction instruction, int64_t position);
Instruction with_target(Instruction branch, int64_t position, int64_t target);

/// An instruction may ask that its operands be kept for the next one. This one does not.
Instruction without_reuse(Instruction instruction);

}  // namespace leapp::sm90
