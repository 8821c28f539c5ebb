#include "code/arithmetic.h"

#include <charconv>
#include <cmath>

namespace leapp {
namespace {

using Kind = Operand::Kind;
using Base = Value::Base;

Value scaled(const Step& step, Origins origins) { return {step.table.changed(origins, Change::kScaled)}; }

Value product(const Step& step, Value first, Value second) {
  if (first.is(0) || second.is(0)) return Value::constant(0);
  if (second.base != Base::kAbsolute) std::swap(first, second);
  if (second.is(1)) return first;
  if (first.base == Base::kAbsolute) return Value::constant(int64_t{first.offset} * second.offset);
  if (second.is(-1)) return {first.origins};
  return scaled(step, step.table.unite(first.origins, second.origins));
}

bool same_register(const Operand& first, const Operand& second) {
  return first.kind == Kind::kRegister && second.kind == Kind::kRegister && first.number == second.number &&
         first.number != kZero;
}

/// Carries make the number unknown, and bring no address with them.
Value with_carries(const Step& step, Value value) {
  for (const Operand& source : step.decoded.sources) {
    if (source.kind == Kind::kPredicate) value = sum(value, step.read(source), step.table);
  }
  return value;
}

Value add(const Step& step, int part) {
  const auto sources = step.decoded.sources;
  Value total = Value::constant(0);
  for (size_t index = 0; index < sources.size(); ++index) {
    Value term = step.read(sources[index], part);
    if (index + 1 < sources.size() && same_register(sources[index], sources[index + 1])) {
      term = scaled(step, term.origins);  // an index into two-byte elements
      ++index;
    }
    total = sum(total, term, step.table);
  }
  return part == 0 && step.decoded.size_bytes >= 4 ? total : Value{total.origins};
}

void multiply_add(const Step& step) {
  const auto sources = step.decoded.sources;
  const Value first = step.read(sources[0]);
  const Value second = step.read(sources[1]);
  const Value addend = step.read(sources[2]);
  Value lower = with_carries(step, sum(product(step, first, second), addend, step.table));
  if (step.decoded.source_width == 1) {
    if (second.is(1) && same_register(sources[0], sources[2])) lower = scaled(step, lower.origins);
    step.write_results(lower);
    return;
  }
  const Value overflow = scaled(step, step.table.unite(first.origins, second.origins));
  const Value upper = sum(overflow, step.read(sources[2], 1), step.table);
  if (step.decoded.result_width == 1) lower = upper;
  step.write_results(std::array{lower, upper});
}

/// LEA d, a, b, shift gives (a << shift) + b. LEA.HI d, a, b, upper, shift gives b plus the upper half of the
/// shifted pair, and with SX32 that pair is `a`, sign-extended.
Value shift_add(const Step& step) {
  const auto sources = step.decoded.sources;
  const bool has_upper = sources.size() > 3 && sources[3].kind != Kind::kPredicate;
  const Value amount = step.read(sources[has_upper ? 3 : 2]);
  const Value lower = step.read(sources[0]);
  Value shifted = scaled(step, lower.origins);
  if (has_upper) {
    const Origins upper = step.read(sources[2]).origins;
    shifted = sum(shifted, amount.is(0) ? Value{upper} : scaled(step, upper), step.table);
  } else if (!step.instruction().has("HI") && amount.base == Base::kAbsolute) {
    shifted = product(step, lower, Value::constant(int64_t{1} << (amount.offset & 31)));
  }
  return with_carries(step, sum(shifted, step.read(sources[1]), step.table));
}

/// SHF d, lower, amount, upper shifts a pair and keeps one half. By 0 or 32, that is a move.
Value shift(const Step& step) {
  const auto sources = step.decoded.sources;
  const Value amount = step.read(sources[1]);
  const Value lower = step.read(sources[0]);
  const Value upper = step.read(sources[2]);
  const bool left = step.instruction().has("L");
  const bool keeps_upper = step.instruction().has("HI");
  if (amount.is(0)) return keeps_upper ? upper : lower;
  if (amount.is(32) && left == keeps_upper) return {left ? lower.origins : upper.origins};
  if (left && !keeps_upper && amount.base == Base::kAbsolute && (amount.offset & ~31) == 0) {
    return product(step, lower, Value::constant(int64_t{1} << amount.offset));
  }
  const Origins shifted = step.table.unite(lower.origins, upper.origins);
  const bool extends_sign = amount.is(31) && keeps_upper;
  return {step.table.unite(
      step.table.changed(shifted, left || extends_sign ? Change::kScaled : Change::kShiftedDown),
      step.table.changed(amount.origins, Change::kOpaque))};
}

Value logic(const Step& step) {
  constexpr int64_t kFirstAndSecond = 0xc0;  // as a truth table
  const auto sources = step.decoded.sources;
  const Origins origins = step.read_all(sources);
  if (sources.size() < 4 || sources[3].value != kFirstAndSecond) return {origins};
  const Value mask = step.read(sources[1]);
  const bool few_bits = mask.base == Base::kAbsolute && mask.offset >= 0 && mask.offset < 0xff;
  return {few_bits ? step.table.changed(origins, Change::kMasked) : origins};
}

Value select(const Step& step, int part) {
  const auto sources = step.decoded.sources;
  Origins origins = Origins::kNone;
  for (const Operand& source : sources) origins = step.table.unite(origins, step.read(source, part).origins);
  if (!step.instruction().opcode.ends_with("SEL") || sources.size() < 2) return {origins};
  Value value = either(step.read(sources[0], part), step.read(sources[1], part), step.table);
  value.origins = origins;
  return value;
}

std::optional<uint32_t> half_bits(const Operand& operand) {
  double number = 0;
  const std::string_view text = operand.text;
  if (operand.kind != Kind::kFloat ||
      std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc{} ||
      !std::isfinite(number)) {
    return std::nullopt;
  }
  const int exponent = std::max(std::ilogb(number), -14);
  const long significand = std::lround(std::ldexp(std::abs(number), 10 - exponent));
  return static_cast<uint32_t>((std::signbit(number) ? 0x8000 : 0) + ((exponent + 14) << 10) + significand);
}

Value float_add(const Step& step) {
  const Instruction& instruction = step.instruction();
  const auto sources = step.decoded.sources;
  // HFMA2 d, -RZ, RZ, upper, lower is a common way to load an integer.
  if (instruction.opcode == "HFMA2" && !instruction.has("BF16_V2") && sources.size() == 4 &&
      sources[0].kind == Kind::kRegister && sources[0].number == kZero && step.read(sources[1]).is(0)) {
    const auto upper = half_bits(sources[2]);
    const auto lower = half_bits(sources[3]);
    if (upper && lower) return Value::constant(*upper << 16 | *lower);
  }
  const bool converts = instruction.opcode == "HADD2" && instruction.has("F32");
  return {step.table.changed(step.read_all(sources), converts ? Change::kOpaque : Change::kSummed)};
}

Value compute(const Step& step, int part) {
  const auto sources = step.decoded.sources;
  switch (step.decoded.role) {
    case Role::kMove:
    case Role::kSpecial: return sources.empty() ? Value{} : step.read(sources[0], part);
    case Role::kShuffle: return {step.read_all(sources.first(sources.empty() ? 0 : 1))};
    case Role::kAdd: return add(step, part);
    case Role::kShiftAdd: return shift_add(step);
    case Role::kShift: return shift(step);
    case Role::kLogic: return logic(step);
    case Role::kSelect: return select(step, part);
    case Role::kFloatAdd: return float_add(step);
    default: return {step.table.changed(step.read_all(sources), Change::kOpaque)};
  }
}

}  // namespace

void apply_arithmetic(const Step& step) {
  if (step.decoded.role == Role::kMultiplyAdd) {
    multiply_add(step);
    return;
  }
  std::array<Value, 4> words;
  for (int part = 0; part < step.decoded.result_width; ++part) words[part] = compute(step, part);
  step.write_results(std::span{words}.first(step.decoded.result_width));
}

}  // namespace leapp
