#pragma once

#include <array>
#include <memory>
#include <utility>
#include <vector>

#include "code/provenance.h"
#include "code/sass.h"

namespace leapp {

/// What is known of 32 bits.
struct Value {
  enum class Base : uint8_t {
    kUnknown,
    kAbsolute,    ///< exactly `offset`
    kStack,       ///< the first stack pointer plus `offset`
    kParameters,  ///< the lower half of the parameters' address plus `offset`
  };

  Provenance provenance = Provenance::kNone;
  Base base = Base::kUnknown;
  int32_t offset = 0;

  static Value constant(int64_t number) {
    return {.base = Base::kAbsolute, .offset = static_cast<int32_t>(number)};
  }
  bool is(int32_t number) const { return base == Base::kAbsolute && offset == number; }
  bool operator==(const Value&) const = default;
};

/// A value that may be either.
Value either(Value first, Value second, ProvenanceTable& table);
Value sum(Value first, Value second, ProvenanceTable& table);

/// The registers, predicates and stack of any thread at one point in the code.
///
/// Compilers reuse a register for one buffer's address after another, each write under a predicate. So a
/// register has two values: one for when the predicate of its last write holds, and one for when it does not.
class ThreadState {
 public:
  ThreadState(int register_count, ProvenanceTable& table) : table_(&table), registers_(register_count) {}

  /// Part `part` of a wide operand is the register that many after `number`.
  Value read(int number, int part, Predication guard) const;
  void write(int number, int part, Predication guard, Value value);

  /// The observations that a predicate depends on.
  Provenance read_predicate(int number) const {
    return number == kTrue ? Provenance::kNone : predicates_[number];
  }
  void write_predicate(int number, Predication guard, Provenance provenance);

  /// The four bytes of the stack around `offset`.
  Value read_stack(int32_t offset) const;
  Provenance read_whole_stack() const;
  void write_stack(int32_t offset, Value value, bool replaces);

  /// Keeps only what is possible where `guard` holds.
  void assume(Predication guard);

  /// Widens this to cover `other` too, and says whether it changed.
  bool merge(const ThreadState& other);

 private:
  struct Register {
    int predicate = kTrue;  ///< kTrue if and only if both values are the same
    Value if_true;
    Value if_false;

    bool operator==(const Register&) const = default;
  };

  /// Sorted by offset. A stack may have thousands of words, and few blocks write to it, so copies share one.
  using Stack = std::vector<std::pair<int32_t, Value>>;

  bool merge_stack(const Stack& other);
  Register split_by(int predicate, const Register& original) const;
  Register merged(size_t number, const ThreadState& other) const;

  ProvenanceTable* table_;
  std::vector<Register> registers_;
  std::array<Provenance, kPredicateCount> predicates_{};
  std::shared_ptr<Stack> stack_ = std::make_shared<Stack>();

  // A bit for each predicate: that some register may be split by it, and that a branch has settled it.
  uint32_t splitting_predicates_ = 0;
  uint32_t known_true_ = 0;
  uint32_t known_false_ = 0;
};

}  // namespace leapp
