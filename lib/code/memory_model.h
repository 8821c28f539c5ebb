#pragma once

#include <utility>

#include "code/step.h"

namespace leapp {

/// Applies loads, stores and copies, and notes those that reach global memory in the findings.
///
/// Any thread may store to shared memory at any time, so it has one set of origins for the whole kernel. So
/// have the stores to the stack whose offsets are not known; the other ones are in the thread's state.
class MemoryModel {
 public:
  explicit MemoryModel(Findings& findings) : findings_(findings) {}

  /// `index` is the instruction's place in the listing. `after_float_add` says that floats were added earlier
  /// in its basic block.
  void apply(const Step& step, uint32_t index, bool after_float_add);

  /// Whether a load might now give more than it did when this was last called.
  bool take_growth() { return std::exchange(grew_, false); }

 private:
  struct Address {
    Space space = Space::kGeneric;
    Value lower;
    Origins upper = Origins::kNone;
    bool null = false;  ///< in the first 4 GiB, where an access faults
  };

  static Address address_of(const Step& step, const Operand& operand, Space space);

  Origins load(const Step& step, const Address& address, int size_bytes);
  void store(const Step& step, const Address& address, Origins values);
  void store_operands(const Step& step, const Address& address);
  Origins load_pool(Origins pool, OriginTable& table);
  void require_root(const Step& step, const Address& address, bool storing);
  void add_to(Origins& pool, Origins values, OriginTable& table);

  void apply_load(const Step& step, uint32_t index);
  void apply_store(const Step& step);
  void apply_atomic(const Step& step, uint32_t index, bool after_float_add);
  void apply_copy(const Step& step);
  void apply_tensor_copy(const Step& step);

  Findings& findings_;
  Origins shared_ = Origins::kNone;
  Origins voted_ = Origins::kNone;  ///< the observations that reach a barrier
  Origins anywhere_on_stack_ = Origins::kNone;
  bool stack_is_indexed_ = false;
  bool grew_ = false;
};

}  // namespace leapp
