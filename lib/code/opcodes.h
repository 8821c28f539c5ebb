#pragma once

#include <span>

#include "code/sass.h"

namespace leapp {

/// What an instruction does to addresses and to memory.
enum class Role {
  kUnknown,
  kNothing,  ///< barriers, fences and hints: no result, and no access to global memory
  kStatus,   ///< likewise, but with a result that holds no address

  // Arithmetic
  kMove,
  kShuffle,  ///< a move from another thread
  kAdd,
  kMultiplyAdd,
  kShiftAdd,
  kShift,
  kLogic,
  kSelect,  ///< any other whose result may be a source, or part of one
  kSpecial,
  kCompare,  ///< the results are predicates
  kVote,
  kFloatAdd,
  kOpaque,  ///< floating-point arithmetic and bit counts: no address comes through

  // Memory
  kBarrier,  ///< may pass a predicate between the threads of a block
  kLoad,
  kStore,
  kAtomic,
  kCopy,  ///< between global and shared memory
  kTensorLoad,
  kTensorStore,

  // Control
  kBranch,
  kJumpTable,
  kCall,
  kReturn,
  kExit,

  kTexture,
  kSurface,
};

enum class Space { kGeneric, kGlobal, kShared, kLocal };

/// An instruction with its operands sorted out.
struct Decoded {
  const Instruction* instruction = nullptr;
  Role role = Role::kUnknown;
  Space space = Space::kGeneric;
  std::span<const Operand> results;
  std::span<const Operand> sources;
  int result_width = 1;  ///< registers in each result operand
  int source_width = 1;  ///< in each source operand; the factors of a wide multiplication have one
  int size_bytes = 4;    ///< of a memory access or a load from a constant bank
};

/// The role is kUnknown unless the opcode, and every modifier and operand that could matter, is known.
Decoded decode(const Instruction& instruction);

}  // namespace leapp
