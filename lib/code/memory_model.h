#pragma once

#include <utility>

#include "code/execution.h"

namespace leapp {

/// Applies loads, stores and copies, and notes those that reach global memory in the findings.
///
/// Any thread may store to shared memory at any time, so it has one provenance for the whole kernel. So
/// have the stores to the stack whose offsets are not known; the other ones are in the thread's state.
class MemoryModel {
 public:
  explicit MemoryModel(Findings& findings) : findings_(findings) {}

  /// `index` is the instruction's place in the listing. `after_float_add` says that floats were added earlier
  /// in its basic block.
  void apply(const Execution& execution, uint32_t index, bool after_float_add);

  /// Whether a load might now give more than it did when this was last called.
  bool take_growth() { return std::exchange(grew_, false); }

 private:
  struct Address {
    Space space = Space::kGeneric;
    Value lower;
    Provenance upper = Provenance::kNone;
    bool null = false;  ///< in the first 4 GiB, where an access faults
  };

  static Address address_of(const Execution& execution, const Operand& operand, Space space);

  Provenance load(const Execution& execution, const Address& address, int size_bytes);
  void store(const Execution& execution, const Address& address, Provenance values);
  void store_operands(const Execution& execution, const Address& address);
  Provenance load_pool(Provenance pool, ProvenanceTable& table);
  void require_root(const Execution& execution, const Address& address, bool storing);
  void add_to(Provenance& pool, Provenance values, ProvenanceTable& table);

  void apply_load(const Execution& execution, uint32_t index);
  void apply_store(const Execution& execution);
  void apply_atomic(const Execution& execution, uint32_t index, bool after_float_add);
  void apply_copy(const Execution& execution);
  void apply_tensor_copy(const Execution& execution);

  Findings& findings_;
  Provenance shared_ = Provenance::kNone;
  Provenance voted_ = Provenance::kNone;  ///< the observations that reach a barrier
  Provenance anywhere_on_stack_ = Provenance::kNone;
  bool stack_is_indexed_ = false;
  bool grew_ = false;
};

}  // namespace leapp
