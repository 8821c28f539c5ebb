#include "code/thread_state.h"

#include <algorithm>
#include <bit>

namespace leapp {

using Base = Value::Base;

Value either(Value first, Value second, ProvenanceTable& table) {
  const Provenance provenance = table.unite(first.provenance, second.provenance);
  if (first.base == second.base && first.offset == second.offset)
    return {provenance, first.base, first.offset};
  return {provenance};
}

Value sum(Value first, Value second, ProvenanceTable& table) {
  const Provenance provenance = table.unite(first.provenance, second.provenance);
  if (first.base == Base::kAbsolute) std::swap(first, second);
  if (first.base != Base::kUnknown && second.base == Base::kAbsolute) {
    return {provenance, first.base, static_cast<int32_t>(int64_t{first.offset} + second.offset)};
  }
  return {provenance};
}

ThreadState::Register ThreadState::split_by(int predicate, const Register& original) const {
  if (original.predicate == predicate || original.predicate == kTrue) {
    return {predicate, original.if_true, original.if_false};
  }
  const Value value = either(original.if_true, original.if_false, *table_);
  return {predicate, value, value};
}

Value ThreadState::read(int number, int part, Predication guard) const {
  if (number == kZero) return Value::constant(0);
  const Register split = split_by(guard.predicate, registers_[number + part]);
  return guard.negated ? split.if_false : split.if_true;
}

void ThreadState::write(int number, int part, Predication guard, Value value) {
  if (number == kZero) return;
  Register& target = registers_[number + part];
  if (!guard.always() && number < kFirstGeneral && guard.predicate < kFirstUniformPredicate) {
    // A uniform register changes for the whole warp, threads for which the guard is false included.
    value = either(value, read(number, part, {}), *table_);
    guard = {};
  }
  if (guard.always()) {
    target = {kTrue, value, value};
    return;
  }
  target = split_by(guard.predicate, target);
  (guard.negated ? target.if_false : target.if_true) = value;
  if (target.if_true == target.if_false) target.predicate = kTrue;
  splitting_predicates_ |= 1U << guard.predicate;
}

void ThreadState::write_predicate(int number, Predication guard, Provenance provenance) {
  if (number == kTrue) return;
  predicates_[number] = guard.always() ? provenance : table_->unite(predicates_[number], provenance);
  known_true_ &= ~(1U << number);
  known_false_ &= ~(1U << number);
  if ((splitting_predicates_ >> number & 1) == 0) return;
  splitting_predicates_ &= ~(1U << number);
  for (Register& each : registers_) {
    if (each.predicate == number) each = split_by(kTrue, each);
  }
}

Value ThreadState::read_stack(int32_t offset) const {
  const auto found = std::ranges::lower_bound(*stack_, offset & ~3, {}, &Stack::value_type::first);
  return found == stack_->end() || found->first != (offset & ~3) ? Value{} : found->second;
}

Provenance ThreadState::read_whole_stack() const {
  Provenance provenance = Provenance::kNone;
  for (const auto& [offset, value] : *stack_) provenance = table_->unite(provenance, value.provenance);
  return provenance;
}

void ThreadState::write_stack(int32_t offset, Value value, bool replaces) {
  if (stack_.use_count() > 1) stack_ = std::make_shared<Stack>(*stack_);
  auto found = std::ranges::lower_bound(*stack_, offset & ~3, {}, &Stack::value_type::first);
  if (found == stack_->end() || found->first != (offset & ~3))
    found = stack_->emplace(found, offset & ~3, Value{});
  Value& slot = found->second;
  slot = replaces ? value : Value{table_->unite(slot.provenance, value.provenance)};
}

void ThreadState::assume(Predication guard) {
  if (guard.predicate == kTrue) return;
  (guard.negated ? known_false_ : known_true_) |= 1U << guard.predicate;
  for (Register& each : registers_) {
    if (each.predicate != guard.predicate) continue;
    const Value value = guard.negated ? each.if_false : each.if_true;
    each = {kTrue, value, value};
  }
}

// Where the two arms of a branch meet, its predicate still tells their values apart.
ThreadState::Register ThreadState::merged(size_t number, const ThreadState& other) const {
  const uint32_t opposed = (known_true_ & other.known_false_) | (known_false_ & other.known_true_);
  int predicate = registers_[number].predicate;
  if (predicate == kTrue) predicate = other.registers_[number].predicate;
  if (predicate == kTrue && opposed != 0) predicate = std::countr_zero(opposed);
  const uint32_t bit = predicate == kTrue ? 0 : 1U << predicate;
  const auto side = [&](Value ours, uint32_t ours_excluded, Value theirs, uint32_t theirs_excluded) {
    if ((ours_excluded & bit) == (theirs_excluded & bit)) return either(ours, theirs, *table_);
    return (ours_excluded & bit) != 0 ? theirs : ours;
  };
  const Register ours = split_by(predicate, registers_[number]);
  const Register theirs = split_by(predicate, other.registers_[number]);
  const Value if_true = side(ours.if_true, known_false_, theirs.if_true, other.known_false_);
  const Value if_false = side(ours.if_false, known_true_, theirs.if_false, other.known_true_);
  return {if_true == if_false ? kTrue : predicate, if_true, if_false};
}

bool ThreadState::merge(const ThreadState& other) {
  bool changed = false;
  const auto update = [&](auto& place, const auto& value) {
    changed |= place != value;
    place = value;
  };
  for (size_t number = 0; number < registers_.size(); ++number) {
    Register& ours = registers_[number];
    if (ours != other.registers_[number]) update(ours, merged(number, other));
    if (ours.predicate != kTrue) splitting_predicates_ |= 1U << ours.predicate;
  }
  update(known_true_, known_true_ & other.known_true_);
  update(known_false_, known_false_ & other.known_false_);
  for (int number = 0; number < kPredicateCount; ++number) {
    update(predicates_[number], table_->unite(predicates_[number], other.predicates_[number]));
  }
  return (stack_ != other.stack_ && merge_stack(*other.stack_)) || changed;
}

bool ThreadState::merge_stack(const Stack& other) {
  Stack both;
  both.reserve(std::max(stack_->size(), other.size()));
  auto ours = stack_->begin();
  for (const auto& [offset, value] : other) {
    while (ours != stack_->end() && ours->first < offset) both.push_back(*ours++);
    const bool is_shared = ours != stack_->end() && ours->first == offset;
    both.emplace_back(offset, is_shared ? either((ours++)->second, value, *table_) : value);
  }
  both.insert(both.end(), ours, stack_->end());
  if (both == *stack_) return false;
  stack_ = std::make_shared<Stack>(std::move(both));
  return true;
}

}  // namespace leapp
