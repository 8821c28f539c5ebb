#include "code/execution.h"

#include <algorithm>

namespace leapp {
namespace {

using Kind = Operand::Kind;

Value read_special(std::string_view name, ProvenanceTable& table) {
  if (name == "SRZ") return Value::constant(0);
  if (name == "SR_SWINHI") return {table.of({.kind = Root::Kind::kSharedWindow})};
  if (name == "SR_LWINHI") return {table.of({.kind = Root::Kind::kLocalWindow})};
  return {};
}

}  // namespace

Value Execution::read(const Operand& operand, int part) const {
  // The guard says nothing about the thread that a shuffle reads from.
  const Predication guard = decoded.role == Role::kShuffle ? Predication{} : instruction().guard;
  Value value;
  switch (operand.kind) {
    case Kind::kRegister: value = state.read(operand.number, part, guard); break;
    case Kind::kConstant: {
      const int size_bytes = decoded.role == Role::kMove ? decoded.size_bytes : 4 * decoded.source_width;
      value = banks.load(operand, state.read(operand.number, 0, guard), size_bytes, part);
      break;
    }
    case Kind::kInteger: return part == 0 ? Value::constant(operand.value) : Value{};
    case Kind::kUpperHalf: return {banks.address_of(operand.text)};
    case Kind::kSpecial: return read_special(operand.text, table);
    case Kind::kPredicate: return {state.read_predicate(operand.number)};
    case Kind::kAllPredicates:
      for (int each = 0; each < kFirstUniformPredicate; ++each) {
        value.provenance = table.unite(value.provenance, state.read_predicate(operand.number + each));
      }
      return value;
    default: return {};
  }
  if (!operand.negated && !operand.altered) return value;
  if (operand.altered || value.base != Value::Base::kAbsolute || part > 0) return {value.provenance};
  return {value.provenance, value.base, static_cast<int32_t>(-int64_t{value.offset})};
}

Provenance Execution::read_all(std::span<const Operand> operands) const {
  Provenance provenance = Provenance::kNone;
  for (const Operand& operand : operands) {
    for (int part = 0; part < decoded.source_width; ++part) {
      provenance = table.unite(provenance, read(operand, part).provenance);
    }
  }
  return provenance;
}

void Execution::write_results(std::span<const Value> words) const {
  const Predication guard = instruction().guard;
  const Provenance from_guard = state.read_predicate(guard.predicate);
  size_t next = 0;
  for (const Operand& result : decoded.results) {
    for (int part = 0; result.kind == Kind::kRegister && part < decoded.result_width; ++part) {
      Value value = words[std::min(next++, words.size() - 1)];
      value.provenance = table.unite(value.provenance, from_guard);
      state.write(result.number, part, guard, value);
    }
  }
  // Predicates come last, since one of them may be the guard.
  const Provenance observed =
      table.unite(table.changed(words.front().provenance, Change::kOpaque), from_guard);
  for (const Operand& result : decoded.results) {
    if (result.kind == Kind::kPredicate) state.write_predicate(result.number, guard, observed);
    for (int each = 0; result.kind == Kind::kAllPredicates && each < kFirstUniformPredicate; ++each) {
      const int number = result.number + each;  // a mask chooses which ones change
      state.write_predicate(number, guard, table.unite(observed, state.read_predicate(number)));
    }
  }
}

}  // namespace leapp
