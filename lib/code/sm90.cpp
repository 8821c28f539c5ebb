#include "code/sm90.h"

#include <algorithm>
#include <array>

namespace leapp::sm90 {
namespace {

/// The next three bits give the kinds of the operands.
uint32_t opcode_of(Instruction instruction) { return instruction.low & 0x1FF; }

constexpr uint32_t kBranch = 0x147;    // BRA
constexpr uint32_t kDiverge = 0x145;   // BSSY, which names the instruction after its BSYNC
constexpr uint32_t kConverge = 0x141;  // BSYNC

constexpr Instruction kExit{0x794d, 0x000fea0003800000};

constexpr auto kPrivateOpcodes = std::to_array<uint16_t>({
    0x002, 0x003, 0x004, 0x007, 0x008, 0x009, 0x00a,  // MOV P2R R2P SEL FSEL FMNMX FSET
    0x00b, 0x00c, 0x010, 0x011, 0x012, 0x013, 0x016,  // FSETP ISETP IADD3 LEA LOP3 IABS PRMT
    0x019, 0x01c, 0x020, 0x021, 0x023, 0x024, 0x025,  // SHF PLOP3 FMUL FADD FFMA IMAD IMAD.WIDE
    0x027, 0x028, 0x029, 0x02a, 0x02b, 0x030, 0x035,  // IMAD.HI DMUL DADD DSETP DFMA HADD2 HFMA2
    0x036, 0x03e, 0x045, 0x046, 0x048, 0x082, 0x087,  // VIADD F2FP I2FP VIADDMNMX VIMNMX UMOV USEL
    0x08c, 0x090, 0x091, 0x092, 0x096, 0x099, 0x09c,  // UISETP UIADD3 ULEA ULOP3 UPRMT USHF UPLOP3
    0x0a4, 0x0a5, 0x0b9, 0x0bb, 0x0ca, 0x100, 0x104,  // UIMAD UIMAD.WIDE ULDC ULDC R2UR FLO F2F
    0x105, 0x106, 0x107, 0x108, 0x109, 0x110, 0x111,  // F2I I2F FRND MUFU POPC F2F.F64 F2I.F64
    0x112, 0x141, 0x142, 0x145, 0x182, 0x183, 0x187,  // I2F.F64 BSYNC BREAK BSSY LDC LDL STL
});

/// A clock is left out, because the time that a kernel measures must not include its wait.
bool reads_index_or_zero(Instruction instruction) {
  constexpr auto kOpcodes = std::to_array<uint16_t>({0x005, 0x119, 0x1c3});  // CS2R S2R S2UR
  // The lane, the thread and the block on each axis, the block within its cluster, and zero.
  constexpr auto kRegisters = std::to_array<uint8_t>({0x00, 0x21, 0x22, 0x23, 0x25, 0x26, 0x27, 0x88, 0xff});
  return std::ranges::count(kOpcodes, opcode_of(instruction)) != 0 &&
         std::ranges::count(kRegisters, instruction.high >> 8 & 0xFF) != 0;
}

// A branch counts 4-byte words from the next instruction. The low 8 bits lie apart from the other 48.
constexpr uint64_t kDistanceInLow = 0xFFFFFFFC00FF0000;
constexpr uint64_t kDistanceInHigh = 0x3FFFF;
constexpr int64_t kWordsOfAnInstruction = 4;

// A branch and an exit have a second predicate, besides the one that every instruction has.
constexpr uint64_t kPredicateInLow = 0xF000;
constexpr uint64_t kPredicateInHigh = 0x7800000;
constexpr uint64_t kControlInHigh = ~uint64_t{0} << 41;

/// Whether the instruction is `model` in all but its distance, its stalls and the bits that are ignored.
bool resembles(Instruction instruction, Instruction model, Instruction ignored) {
  return ((instruction.low ^ model.low) & ~(kDistanceInLow | ignored.low)) == 0 &&
         ((instruction.high ^ model.high) & ~(kDistanceInHigh | kControlInHigh | ignored.high)) == 0;
}

}  // namespace

bool loads_stack_pointer(Instruction instruction) { return instruction.low == 0x00000a00ff017b82; }

bool is_private(Instruction instruction) {
  return resembles(instruction, kJump, {kPredicateInLow, kPredicateInHigh}) ||
         std::ranges::count(kPrivateOpcodes, opcode_of(instruction)) != 0 || reads_index_or_zero(instruction);
}

bool is_movable(Instruction instruction) {
  return is_private(instruction) && opcode_of(instruction) != kDiverge && opcode_of(instruction) != kConverge;
}

bool falls_through(Instruction instruction) {
  return !resembles(instruction, kJump, {}) && !resembles(instruction, kExit, {});
}

std::optional<int64_t> target_of(Instruction instruction, int64_t position) {
  if (opcode_of(instruction) != kBranch) return std::nullopt;
  const uint64_t upper = instruction.low >> 34 | (instruction.high & kDistanceInHigh) << 30;
  const int64_t words = static_cast<int64_t>(upper << 16 | (instruction.low >> 16 & 0xFF) << 8) >> 8;
  return position + 1 + words / kWordsOfAnInstruction;
}

Instruction with_target(Instruction branch, int64_t position, int64_t target) {
  const int64_t words = (target - position - 1) * kWordsOfAnInstruction;
  const auto upper = static_cast<uint64_t>(words >> 8);
  return {(branch.low & ~kDistanceInLow) | (static_cast<uint64_t>(words) & 0xFF) << 16 | upper << 34,
          (branch.high & ~kDistanceInHigh) | (upper >> 30 & kDistanceInHigh)};
}

Instruction without_reuse(Instruction instruction) {
  constexpr uint64_t kReuseInHigh = uint64_t{0xF} << 58;
  return {instruction.low, instruction.high & ~kReuseInHigh};
}

}  // namespace leapp::sm90
