#include "code/memory_model.h"

#include <algorithm>

#include "base/text.h"

namespace leapp {
namespace {

using Kind = Origin::Kind;
using Base = Value::Base;

constexpr int kTensorMapBytes = 128;
constexpr int kAnySize = INT32_MAX;

bool adds_floats(const Instruction& instruction) {
  return instruction.has("ADD") && std::ranges::any_of(instruction.modifiers, [](std::string_view type) {
           return type.starts_with("F16") || type.starts_with("BF16") || type.starts_with("F32") ||
                  type == "F64";
         });
}

/// A constant of the driver's that is not known by its offset could be either window.
bool may_be_in(Kind window, const std::vector<Origin>& origins) {
  return std::ranges::any_of(origins, [&](const Origin& origin) {
    return origin.kind == window || origin.kind == Kind::kDriverConstant;
  });
}

/// The mark of a value that another block or kernel may just have written.
Origins observation(const Step& step, Origins address, uint32_t index) {
  const auto is_global = [](const Origin& origin) {
    return origin.is_root() || origin.kind == Kind::kDriverConstant;
  };
  // An atomic whose value is discarded may still set a predicate, which tells only of its address.
  const auto is_kept = [](const Operand& result) {
    return result.kind == Operand::Kind::kRegister && result.number != kZero;
  };
  if (std::ranges::none_of(step.table[address], is_global) ||
      std::ranges::none_of(step.decoded.results, is_kept)) {
    return Origins::kNone;
  }
  return step.table.of({.kind = Kind::kObserved, .index = index});
}

}  // namespace

MemoryModel::Address MemoryModel::address_of(const Step& step, const Operand& operand, Space space) {
  const Predication guard = step.instruction().guard;
  const auto half = [&](int part) {
    Value general = step.state.read(operand.number, part, guard);
    if (operand.altered) general = part == 0 ? Value{} : Value::constant(0);
    return sum(general, step.state.read(operand.uniform, part, guard), step.table);
  };
  Address address{.space = space, .lower = sum(half(0), Value::constant(operand.value), step.table)};
  if (space == Space::kGeneric || space == Space::kGlobal) {
    const Value upper = half(1);
    address.upper = upper.origins;
    address.null = upper.is(0);
  }
  return address;
}

void MemoryModel::add_to(Origins& pool, Origins values, OriginTable& table) {
  const Origins united = table.unite(pool, values);
  grew_ |= united != pool;
  pool = united;
}

void MemoryModel::require_root(const Step& step, const Address& address, bool storing) {
  const auto explains = [&](const Origin& origin) {
    if (origin.is_root()) return !origin.altered;
    if (origin.kind == Kind::kSharedWindow || origin.kind == Kind::kLocalWindow) {
      return address.space == Space::kGeneric;
    }
    return origin.kind == Kind::kDriverConstant || (origin.kind == Kind::kParameterBlock && !storing);
  };
  if (address.null || std::ranges::any_of(step.table[address.upper], explains)) return;
  findings_.give_up(formatted("the address of {} at {:#x} comes from no parameter or variable",
                              step.instruction().name, step.instruction().address));
}

/// Notes that a load may give any of these values, since they are not kept apart.
Origins MemoryModel::load_pool(Origins pool, OriginTable& table) {
  findings_.pooled = table.unite(findings_.pooled, pool);
  return pool;
}

Origins MemoryModel::load(const Step& step, const Address& address, int size_bytes) {
  OriginTable& table = step.table;
  const auto stack = [&] {
    return load_pool(table.unite(anywhere_on_stack_, step.state.read_whole_stack()), table);
  };
  if (address.space == Space::kShared) return load_pool(shared_, table);
  if (address.space == Space::kLocal) return stack();

  require_root(step, address, false);
  findings_.read = table.unite(findings_.read, address.upper);
  Origins values = table.changed(address.upper, Change::kLoaded);
  const std::vector<Origin>& origins = table[address.upper];
  if (may_be_in(Kind::kSharedWindow, origins)) values = table.unite(values, load_pool(shared_, table));
  if (may_be_in(Kind::kLocalWindow, origins)) values = table.unite(values, stack());
  for (const Origin& origin : origins) {
    if (origin.kind == Kind::kParameterBlock || origin.kind == Kind::kDriverConstant) {
      values = table.unite(values, step.banks.load_through(origin, address.lower, size_bytes));
    }
  }
  return values;
}

void MemoryModel::store(const Step& step, const Address& address, Origins values) {
  OriginTable& table = step.table;
  const std::vector<Origin>& origins = table[address.upper];
  if (address.space == Space::kShared || may_be_in(Kind::kSharedWindow, origins))
    add_to(shared_, values, table);
  if (address.space == Space::kLocal || may_be_in(Kind::kLocalWindow, origins)) {
    grew_ |= !std::exchange(stack_is_indexed_, true);
    add_to(anywhere_on_stack_, values, table);
  }
  if (address.space == Space::kShared || address.space == Space::kLocal) return;

  require_root(step, address, true);
  findings_.written = table.unite(findings_.written, address.upper);
  Origins& stored = findings_.stored[address.upper];
  stored = table.unite(stored, values);
}

/// Stores the sources that follow the instruction's address.
void MemoryModel::store_operands(const Step& step, const Address& address) {
  const auto values = step.decoded.sources.subspan(1);
  store(step, address, step.read_all(values));
  for (const Operand& value : values) {
    for (int upper = 1; upper < step.decoded.source_width; upper += 2) {
      Origins& whole = findings_.stored_whole[address.upper];
      whole = step.table.unite(whole, step.read(value, upper).origins);
    }
  }
}

void MemoryModel::apply_load(const Step& step, uint32_t index) {
  const Decoded& decoded = step.decoded;
  const Address address = address_of(step, decoded.sources[0], decoded.space);
  if (address.space == Space::kLocal && address.lower.base == Base::kStack) {
    std::array<Value, 4> words;
    for (int part = 0; part < decoded.result_width; ++part) {
      words[part] = step.state.read_stack(address.lower.offset + 4 * part);
      if (stack_is_indexed_ || decoded.size_bytes < 4) {
        words[part] = {step.table.unite(words[part].origins, load_pool(anywhere_on_stack_, step.table))};
      }
    }
    step.write_results(words);
    return;
  }
  Origins values = load(step, address, decoded.size_bytes);
  const Instruction& instruction = step.instruction();
  if ((instruction.has("STRONG") && !instruction.has("SM") && !instruction.has("CTA")) ||
      instruction.has("MMIO")) {
    values = step.table.unite(values, observation(step, address.upper, index));
  }
  step.write_results(Value{values});
}

void MemoryModel::apply_store(const Step& step) {
  const Decoded& decoded = step.decoded;
  const Address address = address_of(step, decoded.sources[0], decoded.space);
  if (address.space == Space::kLocal && address.lower.base == Base::kStack && decoded.sources.size() == 2) {
    const bool replaces = step.instruction().guard.always() && decoded.size_bytes >= 4;
    for (int part = 0; part < decoded.source_width; ++part) {
      step.state.write_stack(address.lower.offset + 4 * part, step.read(decoded.sources[1], part), replaces);
    }
    return;
  }
  store_operands(step, address);
  step.write_results(Value{});
}

void MemoryModel::apply_atomic(const Step& step, uint32_t index, bool after_float_add) {
  const Instruction& instruction = step.instruction();
  const auto sources = step.decoded.sources;
  const Address address = address_of(step, sources[0], step.decoded.space);
  const Origins before = load(step, address, step.decoded.size_bytes);
  store_operands(step, address);
  findings_.adds_floats_atomically |= adds_floats(instruction);

  Origins seen = observation(step, address.upper, index);
  if (instruction.has("CAST")) {  // the compiler's own retry loop, for an operation that the hardware lacks
    findings_.adds_floats_atomically |= after_float_add;
    seen = Origins::kNone;
  } else if (instruction.has("CAS") && sources.size() == 3) {
    const Origin own{.kind = Kind::kObserved, .index = index};
    const Origin summed{.kind = Kind::kObserved, .index = index, .altered = true};
    const auto depends_on = [&](const Operand& source, const Origin& origin) {
      return std::ranges::binary_search(step.table[step.read_all({&source, 1})], origin);
    };
    if (seen == Origins::kNone || depends_on(sources[1], own)) findings_.retries.insert(index);
    findings_.adds_floats_atomically |= depends_on(sources[2], summed);
    seen = step.table.of(own);
  }
  step.write_results(Value{step.table.unite(before, seen)});
}

void MemoryModel::apply_copy(const Step& step) {
  // A bulk copy's first two modifiers are the spaces that it copies to and from.
  const Instruction& instruction = step.instruction();
  const auto space = [&](size_t operand) {
    if (instruction.opcode == "LDGSTS") return operand == 0 ? Space::kShared : Space::kGlobal;
    const bool shared = operand < instruction.modifiers.size() && instruction.modifiers[operand] == "S";
    return shared ? Space::kShared : Space::kGlobal;
  };
  const Address target = address_of(step, step.decoded.sources[0], space(0));
  store(step, target, load(step, address_of(step, step.decoded.sources[1], space(1)), kAnySize));
  if (instruction.opcode == "UBLKRED") load(step, target, kAnySize);
  findings_.adds_floats_atomically |= adds_floats(instruction);
}

void MemoryModel::apply_tensor_copy(const Step& step) {
  const Address map = address_of(step, step.decoded.sources[1], Space::kGeneric);
  findings_.descriptors = step.table.unite(findings_.descriptors, map.upper);
  const Address tensor{.space = Space::kGlobal, .upper = load(step, map, kTensorMapBytes)};
  if (step.decoded.role == Role::kTensorLoad) {
    add_to(shared_, load(step, tensor, kAnySize), step.table);
    return;
  }
  store(step, tensor, Origins::kNone);
  Origins& copied = findings_.stored_by_map[tensor.upper];
  copied = step.table.unite(copied, shared_);
  if (step.instruction().opcode == "UTMAREDG") {
    load(step, tensor, kAnySize);
    findings_.adds_floats_atomically |= step.instruction().has("ADD");  // only the map knows the type
  }
}

void MemoryModel::apply(const Step& step, uint32_t index, bool after_float_add) {
  switch (step.decoded.role) {
    case Role::kBarrier:
      add_to(voted_, step.table.changed(step.read_all(step.decoded.sources), Change::kOpaque), step.table);
      step.write_results(Value{voted_});
      break;
    case Role::kLoad: apply_load(step, index); break;
    case Role::kStore: apply_store(step); break;
    case Role::kAtomic: apply_atomic(step, index, after_float_add); break;
    case Role::kCopy: apply_copy(step); break;
    default: apply_tensor_copy(step);
  }
}

}  // namespace leapp
