#pragma once

#include "code/constant_banks.h"
#include "code/opcodes.h"

namespace leapp {

/// One instruction being applied to one thread's state, with the means to read and write its operands.
struct Execution {
  const Decoded& decoded;
  ThreadState& state;
  ProvenanceTable& table;
  ConstantBanks& banks;

  const Instruction& instruction() const { return *decoded.instruction; }

  /// Word `part` of a source.
  Value read(const Operand& operand, int part = 0) const;

  /// The joint provenance of every word of `operands`, each as wide as a source.
  Provenance read_all(std::span<const Operand> operands) const;

  /// Gives each register result these words, the last one repeating, and each predicate their observations.
  void write_results(std::span<const Value> words) const;
  void write_results(Value value) const { write_results({&value, 1}); }
};

/// Applies an instruction that computes in registers: one with a role from kStatus to kOpaque.
void apply_arithmetic(const Execution& execution);

}  // namespace leapp
