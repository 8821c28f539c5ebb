#pragma once

#include "code/constant_banks.h"
#include "code/opcodes.h"

namespace leapp {

/// One instruction being applied to one state: its way to its operands.
struct Step {
  const Decoded& decoded;
  ThreadState& state;
  OriginTable& table;
  ConstantBanks& banks;

  const Instruction& instruction() const { return *decoded.instruction; }

  /// Word `part` of a source.
  Value read(const Operand& operand, int part = 0) const;

  /// The origins of every word of `operands`, each as wide as a source.
  Origins read_all(std::span<const Operand> operands) const;

  /// Gives each register result these words, the last one repeating, and each predicate their observations.
  void write_results(std::span<const Value> words) const;
  void write_results(Value value) const { write_results({&value, 1}); }
};

}  // namespace leapp
