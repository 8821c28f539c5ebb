#include "code/execution.h"

#include <charconv>
#include <cmath>

namespace leapp {
namespace {

using Kind = Operand::Kind;
using Base = Value::Base;

Value scaled(const Execution& execution, Provenance provenance) {
  return {execution.table.changed(provenance, Change::kScaled)};
}

Value product(const Execution& execution, Value first, Value second) {
  if (first.is(0) || second.is(0)) return Value::constant(0);
  if (second.base != Base::kAbsolute) std::swap(first, second);
  if (second.is(1)) return first;
  if (first.base == Base::kAbsolute) return Value::constant(int64_t{first.offset} * second.offset);
  if (second.is(-1)) return {first.provenance};
  return scaled(execution, execution.table.unite(first.provenance, second.provenance));
}

bool same_register(const Operand& first, const Operand& second) {
  return first.kind == Kind::kRegister && second.kind == Kind::kRegister && first.number == second.number &&
         first.number != kZero;
}

/// Carries make the number unknown, and bring no address with them.
Value with_carries(const Execution& execution, Value value) {
  for (const Operand& source : execution.decoded.sources) {
    if (source.kind == Kind::kPredicate) value = sum(value, execution.read(source), execution.table);
  }
  return value;
}

Value add(const Execution& execution, int part) {
  const auto sources = execution.decoded.sources;
  Value total = Value::constant(0);
  for (size_t index = 0; index < sources.size(); ++index) {
    Value term = execution.read(sources[index], part);
    if (index + 1 < sources.size() && same_register(sources[index], sources[index + 1])) {
      term = scaled(execution, term.provenance);  // an index into two-byte elements
      ++index;
    }
    total = sum(total, term, execution.table);
  }
  return part == 0 && execution.decoded.size_bytes >= 4 ? total : Value{total.provenance};
}

void multiply_add(const Execution& execution) {
  const auto sources = execution.decoded.sources;
  const Value first = execution.read(sources[0]);
  const Value second = execution.read(sources[1]);
  const Value addend = execution.read(sources[2]);
  Value lower = with_carries(execution, sum(product(execution, first, second), addend, execution.table));
  if (execution.decoded.source_width == 1) {
    if (second.is(1) && same_register(sources[0], sources[2])) lower = scaled(execution, lower.provenance);
    execution.write_results(lower);
    return;
  }
  const Value overflow = scaled(execution, execution.table.unite(first.provenance, second.provenance));
  const Value upper = sum(overflow, execution.read(sources[2], 1), execution.table);
  if (execution.decoded.result_width == 1) lower = upper;
  execution.write_results(std::array{lower, upper});
}

/// LEA d, a, b, shift gives (a << shift) + b. LEA.HI d, a, b, upper, shift gives b plus the upper half of the
/// shifted pair, and with SX32 that pair is `a`, sign-extended.
Value shift_add(const Execution& execution) {
  const auto sources = execution.decoded.sources;
  const bool has_upper = sources.size() > 3 && sources[3].kind != Kind::kPredicate;
  const Value amount = execution.read(sources[has_upper ? 3 : 2]);
  const Value lower = execution.read(sources[0]);
  Value shifted = scaled(execution, lower.provenance);
  if (has_upper) {
    const Provenance upper = execution.read(sources[2]).provenance;
    shifted = sum(shifted, amount.is(0) ? Value{upper} : scaled(execution, upper), execution.table);
  } else if (!execution.instruction().has("HI") && amount.base == Base::kAbsolute) {
    shifted = product(execution, lower, Value::constant(int64_t{1} << (amount.offset & 31)));
  }
  return with_carries(execution, sum(shifted, execution.read(sources[1]), execution.table));
}

/// SHF d, lower, amount, upper shifts a pair and keeps one half. By 0 or 32, that is a move.
Value shift(const Execution& execution) {
  const auto sources = execution.decoded.sources;
  const Value amount = execution.read(sources[1]);
  const Value lower = execution.read(sources[0]);
  const Value upper = execution.read(sources[2]);
  const bool left = execution.instruction().has("L");
  const bool keeps_upper = execution.instruction().has("HI");
  if (amount.is(0)) return keeps_upper ? upper : lower;
  if (amount.is(32) && left == keeps_upper) return {left ? lower.provenance : upper.provenance};
  if (left && !keeps_upper && amount.base == Base::kAbsolute && (amount.offset & ~31) == 0) {
    return product(execution, lower, Value::constant(int64_t{1} << amount.offset));
  }
  const Provenance shifted = execution.table.unite(lower.provenance, upper.provenance);
  const bool extends_sign = amount.is(31) && keeps_upper;
  return {execution.table.unite(
      execution.table.changed(shifted, left || extends_sign ? Change::kScaled : Change::kShiftedDown),
      execution.table.changed(amount.provenance, Change::kOpaque))};
}

Value logic(const Execution& execution) {
  constexpr int64_t kFirstAndSecond = 0xc0;  // as a truth table
  const auto sources = execution.decoded.sources;
  const Provenance provenance = execution.read_all(sources);
  if (sources.size() < 4 || sources[3].value != kFirstAndSecond) return {provenance};
  const Value mask = execution.read(sources[1]);
  const bool few_bits = mask.base == Base::kAbsolute && mask.offset >= 0 && mask.offset < 0xff;
  return {few_bits ? execution.table.changed(provenance, Change::kMasked) : provenance};
}

Value select(const Execution& execution, int part) {
  const auto sources = execution.decoded.sources;
  Provenance provenance = Provenance::kNone;
  for (const Operand& source : sources)
    provenance = execution.table.unite(provenance, execution.read(source, part).provenance);
  if (!execution.instruction().opcode.ends_with("SEL") || sources.size() < 2) return {provenance};
  Value value = either(execution.read(sources[0], part), execution.read(sources[1], part), execution.table);
  value.provenance = provenance;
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

Value float_add(const Execution& execution) {
  const Instruction& instruction = execution.instruction();
  const auto sources = execution.decoded.sources;
  // HFMA2 d, -RZ, RZ, upper, lower is a common way to load an integer.
  if (instruction.opcode == "HFMA2" && !instruction.has("BF16_V2") && sources.size() == 4 &&
      sources[0].kind == Kind::kRegister && sources[0].number == kZero && execution.read(sources[1]).is(0)) {
    const auto upper = half_bits(sources[2]);
    const auto lower = half_bits(sources[3]);
    if (upper && lower) return Value::constant(*upper << 16 | *lower);
  }
  const bool converts = instruction.opcode == "HADD2" && instruction.has("F32");
  return {execution.table.changed(execution.read_all(sources), converts ? Change::kOpaque : Change::kSummed)};
}

Value compute(const Execution& execution, int part) {
  const auto sources = execution.decoded.sources;
  switch (execution.decoded.role) {
    case Role::kMove:
    case Role::kSpecial: return sources.empty() ? Value{} : execution.read(sources[0], part);
    case Role::kShuffle: return {execution.read_all(sources.first(sources.empty() ? 0 : 1))};
    case Role::kAdd: return add(execution, part);
    case Role::kShiftAdd: return shift_add(execution);
    case Role::kShift: return shift(execution);
    case Role::kLogic: return logic(execution);
    case Role::kSelect: return select(execution, part);
    case Role::kFloatAdd: return float_add(execution);
    default: return {execution.table.changed(execution.read_all(sources), Change::kOpaque)};
  }
}

}  // namespace

void apply_arithmetic(const Execution& execution) {
  if (execution.decoded.role == Role::kMultiplyAdd) {
    multiply_add(execution);
    return;
  }
  std::array<Value, 4> words;
  for (int part = 0; part < execution.decoded.result_width; ++part) words[part] = compute(execution, part);
  execution.write_results(std::span{words}.first(execution.decoded.result_width));
}

}  // namespace leapp
