#include "code/memory_model.h"

#include <algorithm>

#include "base/text.h"

namespace leapp {
namespace {

using Kind = Root::Kind;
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
bool may_be_in(Kind window, const std::vector<Root>& provenance) {
  return std::ranges::any_of(provenance, [&](const Root& root) {
    return root.kind == window || root.kind == Kind::kDriverConstant;
  });
}

/// The mark of a value that another block or kernel may just have written.
Provenance observation(const Execution& execution, Provenance address, uint32_t index) {
  const auto is_global = [](const Root& root) {
    return root.is_root() || root.kind == Kind::kDriverConstant;
  };
  // An atomic whose value is discarded may still set a predicate, which tells only of its address.
  const auto is_kept = [](const Operand& result) {
    return result.kind == Operand::Kind::kRegister && result.number != kZero;
  };
  if (std::ranges::none_of(execution.table[address], is_global) ||
      std::ranges::none_of(execution.decoded.results, is_kept)) {
    return Provenance::kNone;
  }
  return execution.table.of({.kind = Kind::kObserved, .index = index});
}

}  // namespace

MemoryModel::Address MemoryModel::address_of(const Execution& execution, const Operand& operand,
                                             Space space) {
  const Predication guard = execution.instruction().guard;
  const auto half = [&](int part) {
    Value general = execution.state.read(operand.number, part, guard);
    if (operand.altered) general = part == 0 ? Value{} : Value::constant(0);
    return sum(general, execution.state.read(operand.uniform, part, guard), execution.table);
  };
  Address address{.space = space, .lower = sum(half(0), Value::constant(operand.value), execution.table)};
  if (space == Space::kGeneric || space == Space::kGlobal) {
    const Value upper = half(1);
    address.upper = upper.provenance;
    address.null = upper.is(0);
  }
  return address;
}

void MemoryModel::add_to(Provenance& pool, Provenance values, ProvenanceTable& table) {
  const Provenance united = table.unite(pool, values);
  grew_ |= united != pool;
  pool = united;
}

void MemoryModel::require_root(const Execution& execution, const Address& address, bool storing) {
  const auto explains = [&](const Root& root) {
    if (root.is_root()) return !root.altered;
    if (root.kind == Kind::kSharedWindow || root.kind == Kind::kLocalWindow) {
      return address.space == Space::kGeneric;
    }
    return root.kind == Kind::kDriverConstant || (root.kind == Kind::kParameterBlock && !storing);
  };
  if (address.null || std::ranges::any_of(execution.table[address.upper], explains)) return;
  findings_.give_up(formatted("the address of {} at {:#x} comes from no parameter or variable",
                              execution.instruction().name, execution.instruction().address));
}

/// Notes that a load may give any of these values, since they are not kept apart.
Provenance MemoryModel::load_pool(Provenance pool, ProvenanceTable& table) {
  findings_.pooled = table.unite(findings_.pooled, pool);
  return pool;
}

Provenance MemoryModel::load(const Execution& execution, const Address& address, int size_bytes) {
  ProvenanceTable& table = execution.table;
  const auto stack = [&] {
    return load_pool(table.unite(anywhere_on_stack_, execution.state.read_whole_stack()), table);
  };
  if (address.space == Space::kShared) return load_pool(shared_, table);
  if (address.space == Space::kLocal) return stack();

  require_root(execution, address, false);
  findings_.read = table.unite(findings_.read, address.upper);
  Provenance values = table.changed(address.upper, Change::kLoaded);
  const std::vector<Root>& provenance = table[address.upper];
  if (may_be_in(Kind::kSharedWindow, provenance)) values = table.unite(values, load_pool(shared_, table));
  if (may_be_in(Kind::kLocalWindow, provenance)) values = table.unite(values, stack());
  for (const Root& root : provenance) {
    if (root.kind == Kind::kParameterBlock || root.kind == Kind::kDriverConstant) {
      values = table.unite(values, execution.banks.load_through(root, address.lower, size_bytes));
    }
  }
  return values;
}

void MemoryModel::store(const Execution& execution, const Address& address, Provenance values) {
  ProvenanceTable& table = execution.table;
  const std::vector<Root>& provenance = table[address.upper];
  if (address.space == Space::kShared || may_be_in(Kind::kSharedWindow, provenance))
    add_to(shared_, values, table);
  if (address.space == Space::kLocal || may_be_in(Kind::kLocalWindow, provenance)) {
    grew_ |= !std::exchange(stack_is_indexed_, true);
    add_to(anywhere_on_stack_, values, table);
  }
  if (address.space == Space::kShared || address.space == Space::kLocal) return;

  require_root(execution, address, true);
  findings_.written = table.unite(findings_.written, address.upper);
  Provenance& stored = findings_.stored[address.upper];
  stored = table.unite(stored, values);
}

/// Stores the sources that follow the instruction's address.
void MemoryModel::store_operands(const Execution& execution, const Address& address) {
  const auto values = execution.decoded.sources.subspan(1);
  store(execution, address, execution.read_all(values));
  for (const Operand& value : values) {
    for (int upper = 1; upper < execution.decoded.source_width; upper += 2) {
      Provenance& whole = findings_.stored_whole[address.upper];
      whole = execution.table.unite(whole, execution.read(value, upper).provenance);
    }
  }
}

void MemoryModel::apply_load(const Execution& execution, uint32_t index) {
  const Decoded& decoded = execution.decoded;
  const Address address = address_of(execution, decoded.sources[0], decoded.space);
  if (address.space == Space::kLocal && address.lower.base == Base::kStack) {
    std::array<Value, 4> words;
    for (int part = 0; part < decoded.result_width; ++part) {
      words[part] = execution.state.read_stack(address.lower.offset + 4 * part);
      if (stack_is_indexed_ || decoded.size_bytes < 4) {
        words[part] = {
            execution.table.unite(words[part].provenance, load_pool(anywhere_on_stack_, execution.table))};
      }
    }
    execution.write_results(words);
    return;
  }
  Provenance values = load(execution, address, decoded.size_bytes);
  const Instruction& instruction = execution.instruction();
  if ((instruction.has("STRONG") && !instruction.has("SM") && !instruction.has("CTA")) ||
      instruction.has("MMIO")) {
    values = execution.table.unite(values, observation(execution, address.upper, index));
  }
  execution.write_results(Value{values});
}

void MemoryModel::apply_store(const Execution& execution) {
  const Decoded& decoded = execution.decoded;
  const Address address = address_of(execution, decoded.sources[0], decoded.space);
  if (address.space == Space::kLocal && address.lower.base == Base::kStack && decoded.sources.size() == 2) {
    const bool replaces = execution.instruction().guard.always() && decoded.size_bytes >= 4;
    for (int part = 0; part < decoded.source_width; ++part) {
      execution.state.write_stack(address.lower.offset + 4 * part, execution.read(decoded.sources[1], part),
                                  replaces);
    }
    return;
  }
  store_operands(execution, address);
  execution.write_results(Value{});
}

void MemoryModel::apply_atomic(const Execution& execution, uint32_t index, bool after_float_add) {
  const Instruction& instruction = execution.instruction();
  const auto sources = execution.decoded.sources;
  const Address address = address_of(execution, sources[0], execution.decoded.space);
  const Provenance before = load(execution, address, execution.decoded.size_bytes);
  store_operands(execution, address);
  findings_.adds_floats_atomically |= adds_floats(instruction);

  Provenance seen = observation(execution, address.upper, index);
  if (instruction.has("CAST")) {  // the compiler's own retry loop, for an operation that the hardware lacks
    findings_.adds_floats_atomically |= after_float_add;
    seen = Provenance::kNone;
  } else if (instruction.has("CAS") && sources.size() == 3) {
    const Root own{.kind = Kind::kObserved, .index = index};
    const Root summed{.kind = Kind::kObserved, .index = index, .altered = true};
    const auto depends_on = [&](const Operand& source, const Root& root) {
      return std::ranges::binary_search(execution.table[execution.read_all({&source, 1})], root);
    };
    if (seen == Provenance::kNone || depends_on(sources[1], own)) findings_.retries.insert(index);
    findings_.adds_floats_atomically |= depends_on(sources[2], summed);
    seen = execution.table.of(own);
  } else if (instruction.has("ADD") && sources.size() == 2 && !execution.read(sources[1]).is(0)) {
    seen = Provenance::kNone;  // it draws a ticket, as for a place in a list; a wait would add nothing
  }
  execution.write_results(Value{execution.table.unite(before, seen)});
}

void MemoryModel::apply_copy(const Execution& execution) {
  // A bulk copy's first two modifiers are the spaces that it copies to and from.
  const Instruction& instruction = execution.instruction();
  const auto space = [&](size_t operand) {
    if (instruction.opcode == "LDGSTS") return operand == 0 ? Space::kShared : Space::kGlobal;
    const bool shared = operand < instruction.modifiers.size() && instruction.modifiers[operand] == "S";
    return shared ? Space::kShared : Space::kGlobal;
  };
  const Address target = address_of(execution, execution.decoded.sources[0], space(0));
  store(execution, target,
        load(execution, address_of(execution, execution.decoded.sources[1], space(1)), kAnySize));
  if (instruction.opcode == "UBLKRED") load(execution, target, kAnySize);
  findings_.adds_floats_atomically |= adds_floats(instruction);
}

void MemoryModel::apply_tensor_copy(const Execution& execution) {
  const Address map = address_of(execution, execution.decoded.sources[1], Space::kGeneric);
  findings_.descriptors = execution.table.unite(findings_.descriptors, map.upper);
  const Address tensor{.space = Space::kGlobal, .upper = load(execution, map, kTensorMapBytes)};
  if (execution.decoded.role == Role::kTensorLoad) {
    add_to(shared_, load(execution, tensor, kAnySize), execution.table);
    return;
  }
  store(execution, tensor, Provenance::kNone);
  Provenance& copied = findings_.stored_by_map[tensor.upper];
  copied = execution.table.unite(copied, shared_);
  if (execution.instruction().opcode == "UTMAREDG") {
    load(execution, tensor, kAnySize);
    findings_.adds_floats_atomically |= execution.instruction().has("ADD");  // only the map knows the type
  }
}

void MemoryModel::apply(const Execution& execution, uint32_t index, bool after_float_add) {
  switch (execution.decoded.role) {
    case Role::kBarrier:
      add_to(voted_, execution.table.changed(execution.read_all(execution.decoded.sources), Change::kOpaque),
             execution.table);
      execution.write_results(Value{voted_});
      break;
    case Role::kLoad: apply_load(execution, index); break;
    case Role::kStore: apply_store(execution); break;
    case Role::kAtomic: apply_atomic(execution, index, after_float_add); break;
    case Role::kCopy: apply_copy(execution); break;
    default: apply_tensor_copy(execution);
  }
}

}  // namespace leapp
