#include "code/thread_state.h"

namespace leapp {

using Base = Value::Base;

Value either(Value first, Value second, OriginTable& table) {
  const Origins origins = table.unite(first.origins, second.origins);
  if (first.base == second.base && first.offset == second.offset) return {origins, first.base, first.offset};
  return {origins};
}

Value sum(Value first, Value second, OriginTable& table) {
  const Origins origins = table.unite(first.origins, second.origins);
  if (first.base == Base::kAbsolute) std::swap(first, second);
  if (first.base != Base::kUnknown && second.base == Base::kAbsolute) {
    return {origins, first.base, static_cast<int32_t>(int64_t{first.offset} + second.offset)};
  }
  return {origins};
}

ThreadState::Register ThreadState::split_by(int predicate, const Register& original) const {
  if (original.predicate == predicate || original.predicate == kTrue) {
    return {predicate, original.if_true, original.if_false};
  }
  const Value value = either(original.if_true, original.if_false, *table_);
  return {predicate, value, value};
}

Value ThreadState::read(int number, int part, Guard guard) const {
  if (number == kZero) return Value::constant(0);
  const Register split = split_by(guard.predicate, registers_[number + part]);
  return guard.negated ? split.if_false : split.if_true;
}

void ThreadState::write(int number, int part, Guard guard, Value value) {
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

void ThreadState::write_predicate(int number, Guard guard, Origins origins) {
  if (number == kTrue) return;
  predicates_[number] = guard.always() ? origins : table_->unite(predicates_[number], origins);
  if ((splitting_predicates_ >> number & 1) == 0) return;
  splitting_predicates_ &= ~(1U << number);
  for (Register& each : registers_) {
    if (each.predicate == number) each = split_by(kTrue, each);
  }
}

Value ThreadState::read_stack(int32_t offset) const {
  const auto found = stack_.find(offset & ~3);
  return found == stack_.end() ? Value{} : found->second;
}

Origins ThreadState::read_whole_stack() const {
  Origins origins = Origins::kNone;
  for (const auto& [offset, value] : stack_) origins = table_->unite(origins, value.origins);
  return origins;
}

void ThreadState::write_stack(int32_t offset, Value value, bool replaces) {
  Value& slot = stack_[offset & ~3];
  slot = replaces ? value : Value{table_->unite(slot.origins, value.origins)};
}

void ThreadState::assume(Guard guard) {
  if (guard.predicate == kTrue) return;
  for (Register& each : registers_) {
    if (each.predicate != guard.predicate) continue;
    const Value value = guard.negated ? each.if_false : each.if_true;
    each = {kTrue, value, value};
  }
}

bool ThreadState::merge(const ThreadState& other) {
  bool changed = false;
  const auto update = [&](auto& place, const auto& value) {
    changed |= place != value;
    place = value;
  };
  for (size_t number = 0; number < registers_.size(); ++number) {
    const Register& theirs = other.registers_[number];
    Register& ours = registers_[number];
    if (ours == theirs) continue;
    const int predicate = ours.predicate == kTrue ? theirs.predicate : ours.predicate;
    const Register first = split_by(predicate, ours);
    const Register second = split_by(predicate, theirs);
    Register merged{predicate, either(first.if_true, second.if_true, *table_),
                    either(first.if_false, second.if_false, *table_)};
    if (merged.if_true == merged.if_false) merged.predicate = kTrue;
    update(ours, merged);
  }
  splitting_predicates_ |= other.splitting_predicates_;
  for (int number = 0; number < kPredicateCount; ++number) {
    update(predicates_[number], table_->unite(predicates_[number], other.predicates_[number]));
  }
  for (const auto& [offset, value] : other.stack_) {
    const auto [slot, added] = stack_.try_emplace(offset, value);
    changed |= added;
    update(slot->second, either(slot->second, value, *table_));
  }
  return changed;
}

}  // namespace leapp
