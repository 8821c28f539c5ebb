#include "program/check.h"

#include <algorithm>
#include <bit>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "program/guard_layout.h"
#include "program/names.h"
#include "program/traversal.h"

namespace leapp {
namespace {

/// What is wrong, as the end of a sentence. Each enclosing check puts its subject in front.
struct Fault {
  std::string text;
};

void require(bool holds, const char* otherwise) {
  if (!holds) throw Fault{otherwise};
}

void require_at_most(uint64_t count, uint64_t limit, const char* what) {
  if (count > limit) throw Fault{formatted("it has {} {}, and the limit is {}", count, what, limit)};
}

/// Calls `check` with each id, and says which item a fault is in.
template <typename Id, typename Item, typename Check>
void check_each(const Table<Id, Item>& table, const char* what, Check check) {
  for (const Id id : table.ids()) {
    try {
      check(id, table[id]);
    } catch (const Fault& fault) {
      std::string label = std::to_string(index_of(id));
      if constexpr (requires { table[id].number; }) {
        label = std::to_string(table[id].number);
      } else if constexpr (requires { table[id].name; }) {
        const std::string& name = table[id].name;
        if (name.size() <= kMaxNameBytes && is_utf8(name)) label = "'" + name + "'";
      }
      throw Fault{formatted("{} {}: {}", what, label, fault.text)};
    }
  }
}

bool is_text(const std::string& text) {
  return !text.empty() && is_utf8(text) && text.find('\0') == std::string::npos;
}

void check_name(const std::string& name) {
  require_at_most(name.size(), kMaxNameBytes, "bytes in its name");
  require(is_text(name), "its name is empty, is not UTF-8 or holds a zero byte");
}

/// Whether the ids ascend strictly and lie below `end`.
template <typename Id>
bool ascend_below(const std::vector<Id>& ids, size_t end) {
  return std::ranges::adjacent_find(ids, std::greater_equal<>{}) == ids.end() &&
         (ids.empty() || index_of(ids.back()) < end);
}

void check_ranges(const std::vector<ByteRange>& ranges) {
  uint64_t end = 0;
  for (const ByteRange& range : ranges) {
    require(range.offset >= end, "its parameter ranges are out of order or overlap");
    end = uint64_t{range.offset} + range.size_bytes;
  }
}

void check_kernel(const Program& program, const Kernel& kernel) {
  require(program.modules.contains(kernel.module), "its module does not exist");
  require(is_text(kernel.symbol), "its symbol is empty or is not text");
  check_ranges(kernel.parameters);
  for (const Specialisation& copy : kernel.specialisations) {
    require(!copy.cubin.empty(), "a specialised copy of it has no code");
    require_at_most(copy.cubin.size(), kMaxCubinBytes, "bytes in a specialised copy");
    for (const ConstantArgument& argument : copy.arguments)
      require(argument.range.size_bytes <= sizeof argument.bits,
              "a specialised copy of it has too wide a constant");
  }
  const Effects& effects = kernel.effects;
  if (!effects.analysed()) return;
  check_ranges(effects.loaded);
  for (const Roots* roots :
       {&effects.reads.direct, &effects.reads.indirect, &effects.writes.direct, &effects.writes.indirect}) {
    for (const uint32_t word : roots->words) require(word % 8 == 0, "its effects name an unaligned word");
  }
}

void check_relocations(const Region& region, const std::vector<Relocation>& relocations,
                       uint64_t size_bytes) {
  uint64_t end = 0;
  for (const Relocation& relocation : relocations) {
    require(fits(relocation.at, 8, size_bytes), "a relocation lies outside its bytes");
    require(relocation.at >= end, "its relocations are out of order or overlap");
    require(region.buffers.contains(relocation.target.buffer), "a relocation's buffer does not exist");
    end = relocation.at + 8;
  }
}

bool is_condition(const Region& region, const Address& address) {
  return region.buffers[address.buffer].kind == BufferKind::kCondition;
}

void check_place(const Buffer& buffer, uint64_t offset_bytes) {
  require(buffer.kind == BufferKind::kScratch && !buffer.global && buffer.initial.empty(),
          "it shares memory, but is not plain scratch");
  require(offset_bytes % kBufferAlignment == 0 && offset_bytes <= kMaxBufferBytes,
          "its place is unaligned or too far out");
}

void check_buffers(const Program& program, const Region& region) {
  std::set<uint32_t> numbers;
  std::set<std::pair<ModuleId, std::string>> globals;
  check_each(region.buffers, "buffer", [&](BufferId, const Buffer& buffer) {
    require(numbers.insert(buffer.number).second, "another buffer has its number");
    require_at_most(buffer.size_bytes, kMaxBufferBytes, "bytes");
    require(buffer.initial.size() <= buffer.size_bytes, "its initial bytes do not fit in it");
    for (const EagerBuffer& eager : buffer.origin.eager)
      require(eager.begin <= eager.end, "a part of its origin ends before it begins");
    check_relocations(region, buffer.relocations, buffer.initial.size());
    if (buffer.offset_bytes) check_place(buffer, *buffer.offset_bytes);
    require(buffer.kind != BufferKind::kCondition ||
                (buffer.size_bytes == 4 && buffer.initial.empty() && !buffer.global),
            "it is a condition, but is not 4 bytes of its own");
    for (const Relocation& pointer : buffer.relocations)
      require(!is_condition(region, pointer.target), "it points to a condition");
    if (!buffer.global) return;
    require(buffer.kind != BufferKind::kPort, "it is both a port and a module's variable");
    require(program.modules.contains(buffer.global->module), "its module does not exist");
    require(is_text(buffer.global->symbol), "its symbol is empty or is not text");
    require(globals.emplace(buffer.global->module, buffer.global->symbol).second,
            "another buffer is the same variable");
  });
}

void check_ports(const Region& region) {
  std::set<BufferId> of_ports;
  std::set<BufferId> filled;
  std::set<BufferId> of_state;
  const auto check_buffer = [&](const Port& port, BufferId id) {
    require(region.buffers.contains(id), "its buffer does not exist");
    require(region.buffers[id].kind == BufferKind::kPort, "its buffer is not a port's");
    require(region.buffers[id].size_bytes == port.type.size_bytes(), "its buffer's size is not its type's");
    of_ports.insert(id);
  };
  check_each(region.ports, "port", [&](PortId, const Port& port) {
    check_name(port.name);
    require(port.type.is_valid(), "its shape is negative or beyond the limits");
    require(!port.spread || port.type.size_bytes() % size_of(port.spread->dtype) == 0,
            "its spread has a type that does not fill it");
    require(!port.shown_by || (region.ports.contains(*port.shown_by) &&
                               region.ports[*port.shown_by].type.size_bytes() == port.type.size_bytes()),
            "the output that shows it is missing or has another size");
    require(!port.generator || port.role != PortRole::kState || port.type.size_bytes() == 8 ||
                port.type.size_bytes() == 16,
            "it is a generator, but does not have one or two words");
    if (port.pruned) return;
    check_buffer(port, port.buffer);
    if (port.role == PortRole::kOutput) return;
    require(filled.insert(port.buffer).second, "its buffer is another input's or state's");
    if (port.role == PortRole::kState) of_state.insert(port.buffer);
  });
  check_each(region.ports, "port", [&](PortId, const Port& port) {
    if (port.pruned || port.role != PortRole::kState || port.next == port.buffer) return;
    check_buffer(port, port.next);
    require(!of_state.contains(port.next), "its next value is in another state's buffer");
  });
  // A port that has moved to another buffer leaves its old one behind until unused buffers are removed.
  std::set<BufferId> used;
  for (const Operation* operation : all_operations(region)) {
    used.insert(operation->reads.begin(), operation->reads.end());
    used.insert(operation->writes.begin(), operation->writes.end());
  }
  check_each(region.buffers, "buffer", [&](BufferId id, const Buffer& buffer) {
    require(buffer.kind != BufferKind::kPort || of_ports.contains(id) || !used.contains(id),
            "it is a port's, but no port has it");
  });
}

void check_launch(const Program& program, const Region& region, const Launch& launch) {
  require(program.kernels.contains(launch.kernel), "its kernel does not exist");
  require_at_most(launch.parameters.size(), kMaxParameterBytes, "bytes of parameters");
  for (const ByteRange& range : program.kernels[launch.kernel].parameters) {
    require(fits(range.offset, range.size_bytes, launch.parameters.size()),
            "it lacks some of its parameters");
  }
  check_relocations(region, launch.relocations, launch.parameters.size());
  for (const Relocation& relocation : launch.relocations) {
    require(load<uint64_t>(launch.parameters, relocation.at) == 0, "a relocated word is not zero");
    require(!is_condition(region, relocation.target) || relocation.target.offset_bytes == 0,
            "it points into a condition");
  }
  require(std::ranges::min(launch.shape.grid) > 0 && std::ranges::min(launch.shape.block) > 0,
          "its grid or its block is empty");
}

/// Bounds every product first, so that the pattern's own arithmetic cannot overflow.
void check_pattern(const Pattern& pattern) {
  require_at_most(pattern.loops.size(), kMaxCopyLoops, "loops");
  require(pattern.run_bytes <= kMaxBufferBytes, "it moves more bytes than a buffer can hold");
  uint64_t size = std::max<uint64_t>(pattern.run_bytes, 1);
  for (const Loop& loop : pattern.loops) {
    require(loop.count <= kMaxBufferBytes / size, "it moves more bytes than a buffer can hold");
    size *= std::max<uint64_t>(loop.count, 1);
    if (loop.count <= 1) continue;
    const auto longest = static_cast<int64_t>(kMaxBufferBytes / (loop.count - 1));
    for (const int64_t stride : {loop.source_stride_bytes, loop.target_stride_bytes}) {
      require(stride >= -longest && stride <= longest, "it reaches outside its buffer");
    }
  }
}

void check_inside(const Region& region, const Address& address, const Extent& extent) {
  require(region.buffers.contains(address.buffer), "its buffer does not exist");
  const auto size = static_cast<int64_t>(region.buffers[address.buffer].size_bytes);
  require(address.offset_bytes >= -extent.begin && address.offset_bytes <= size - extent.end,
          "it reaches outside its buffer");
}

void check_number(const Region& region, const Address& address, Dtype dtype) {
  check_inside(region, address, Pattern{size_of(dtype)}.source_extent());
  require(!is_condition(region, address), "it takes a condition for a number");
}

void check_scalar(const Region& region, const Scalar& scalar) {
  check_number(region, scalar.source, scalar.rule.stored);
  if (scalar.step_source) check_number(region, *scalar.step_source, scalar.rule.stored);
  require(!is_floating(scalar.rule.stored) || is_floating(scalar.rule.result),
          "it turns a float into an integer");
  require_at_most(scalar.rule.steps, kMaxScalarSteps, "steps in a sum");
}

void check_bindings(const Region& region, const Launch& launch, const std::vector<BufferId>& reads) {
  uint64_t end = 0;
  for (const Binding& binding : launch.bindings) {
    check_scalar(region, binding.value);
    require(binding.at >= end, "its bindings are out of order or overlap");
    end = binding.at + size_of(binding.value.rule.result);
    require(end <= launch.parameters.size(), "a binding lies outside its parameters");
    require(std::ranges::none_of(
                launch.relocations,
                [&](const Relocation& pointer) { return pointer.at < end && binding.at < pointer.at + 8; }),
            "a binding overlaps a pointer");
    require(std::ranges::includes(reads, sources_of(binding.value)),
            "it does not read the source of a binding");
  }
}

void check_assign(const Region& region, const Assign& assign) {
  check_scalar(region, assign.value);
  check_number(region, assign.target, assign.value.rule.result);
}

void check_copy(const Region& region, const Copy& copy) {
  check_pattern(copy.pattern);
  check_inside(region, copy.source, copy.pattern.source_extent());
  check_inside(region, copy.target, copy.pattern.target_extent());
  require(!is_condition(region, copy.source) && !is_condition(region, copy.target), "it copies a condition");
}

void check_fill(const Region& region, const Fill& fill) {
  require(fill.element_bytes == 1 || fill.element_bytes == 2 || fill.element_bytes == 4,
          "its elements do not have 1, 2 or 4 bytes");
  require(fill.columns <= kMaxBufferBytes && fill.pitch_bytes <= kMaxBufferBytes,
          "it reaches outside its buffer");
  const uint64_t row_bytes = fill.columns * fill.element_bytes;
  require(fill.rows != 1 || fill.pitch_bytes == 0, "it has one row and a pitch");
  require(fill.rows <= 1 || fill.pitch_bytes >= row_bytes, "its rows overlap");
  const Pattern pattern = pattern_of(fill);
  check_pattern(pattern);
  check_inside(region, fill.target, pattern.target_extent());
  require(!is_condition(region, fill.target) || (fill.element_bytes == 4 && pattern.size_bytes() == 4),
          "it sets part of a condition");
}

void check_guard(const Region& region, const Guard& guard) {
  check_pattern(guard.pattern);
  check_inside(region, guard.source, guard.pattern.source_extent());
  require(!guard.expected.empty() && guard.expected.size() == guard.pattern.size_bytes(),
          "it watches no bytes, or not as many as it expects");
  require(!guard.lowered || guard.pattern == Pattern{sizeof(GuardVerdict)}, "it does not watch one verdict");
  require(!is_condition(region, guard.source), "it watches a condition");
}

void check_flag(const Region& region, const Flag& flag) {
  require(std::has_single_bit(flag.size_bytes) && flag.size_bytes <= 8,
          "its flag does not have 1, 2, 4 or 8 bytes");
  check_inside(region, flag.address, Pattern{flag.size_bytes}.source_extent());
  require(!is_condition(region, flag.address) || flag.size_bytes == 4, "its flag is part of a condition");
}

void check_while(const Region& region, const While& loop) {
  check_flag(region, loop.flag);
  require(!is_condition(region, loop.flag.address) || (!loop.until && !loop.limit),
          "it follows a condition, and has a rule of its own too");
  if (!loop.limit) return;
  check_inside(region, loop.limit->counter, Pattern{sizeof(uint64_t)}.source_extent());
  require(loop.limit->counter.offset_bytes % 8 == 0, "its counter is not aligned");
}

void check_branch(const Region& region, const Branch& branch) {
  check_flag(region, branch.flag);
  require(!branch.sides.empty(), "it has no side");
  require_at_most(branch.sides.size(), branch.by_index ? kMaxSides : 2, "sides");
}

void check_operation(const Program& program, const Region& region, OperationId id,
                     const Operation& operation) {
  std::visit(Overloaded{[&](const Launch& launch) {
                          check_launch(program, region, launch);
                          check_bindings(region, launch, operation.reads);
                        },
                        [&](const Assign& assign) { check_assign(region, assign); },
                        [&](const Copy& copy) { check_copy(region, copy); },
                        [&](const Fill& fill) { check_fill(region, fill); },
                        [&](const Guard& guard) { check_guard(region, guard); },
                        [&](const While& loop) { check_while(region, loop); },
                        [&](const Branch& branch) { check_branch(region, branch); }},
             operation.action);
  if (traits_of(program, operation.action).kernel == nullptr) {
    const Operation expected = implied_effects(operation.action);
    require(operation.reads == expected.reads && operation.writes == expected.writes,
            "its effects are not those that its action implies");
  }
  require(ascend_below(operation.reads, region.buffers.size()) &&
              ascend_below(operation.writes, region.buffers.size()),
          "its effects are out of order, or name a buffer that does not exist");
  require(ascend_below(operation.after, index_of(id)),
          "its dependencies are out of order, or are not earlier");
  require(operation.origin.eager.empty() != operation.origin.added_by.empty(),
          "its origin is neither eager operations nor a pass, or is both");
}

/// Checks the operations of one region.
class BlockChecker {
 public:
  BlockChecker(const Program& program, const Region& region) : program_(program), region_(region) {}

  /// `depth` counts the loops and branches around the block.
  void check(const Block& block, size_t depth = 0) {
    require_at_most(depth, kMaxNesting, "loops and branches around it");
    check_each(block.operations, "operation", [&](OperationId id, const Operation& operation) {
      require(numbers_.insert(operation.number).second, "another operation has its number");
      // The traits and effects of an operation follow from those that are nested in it.
      for_each_operand<Block>(operation.action, [&](const Block& nested) { check(nested, depth + 1); });
      check_operation(program_, region_, id, operation);
      const Traits traits = traits_of(program_, operation.action);
      require(depth == 0 || !traits.needs_host, "it needs the host, and is in a loop or a branch");
      if (traits.has_blocks) claim_conditions(operation);
      const auto is_constant = [&](BufferId each) {
        return region_.buffers[each].kind == BufferKind::kConstant;
      };
      if (&block != &region_.load)
        return require(std::ranges::none_of(operation.writes, is_constant), "it writes a constant");
      require(!traits.needs_host, "it needs the host, and runs at load");
      require(!traits.has_blocks, "it is a loop or a branch, and runs at load");
      require(std::ranges::all_of(buffers_named(operation), is_constant),
              "it runs at load, but names a buffer that is no constant");
    });
  }

 private:
  void claim_conditions(const Operation& operation) {
    for_each_operand<Address>(operation.action, [&](const Address& address) {
      require(!is_condition(region_, address) || conditions_.insert(address.buffer).second,
              "its condition steers another operation too");
    });
  }

  const Program& program_;
  const Region& region_;
  std::set<uint32_t> numbers_;
  std::set<BufferId> conditions_;
};

void check_blocks(const Program& program, const Region& region) {
  BlockChecker checker{program, region};
  checker.check(region.load);
  checker.check(region.call);
}

void check_case(const Region& region, const Case& recorded) {
  require(recorded.call > 0, "a case is of call 0");
  require(recorded.values.size() == region.ports.size(), "a case does not have one entry for each port");
  check_each(region.ports, "port", [&](PortId id, const Port& port) {
    const uint64_t size = port.pruned ? 0 : port.type.size_bytes();
    require(recorded.values[id].before.size() == (port.role == PortRole::kOutput ? 0 : size) &&
                recorded.values[id].after.size() == (port.role == PortRole::kInput ? 0 : size),
            "a case's value has the wrong size");
  });
}

void check_region(const Program& program, const Region& region) {
  check_name(region.name);
  require_at_most(region.buffers.size(), kMaxBuffers, "buffers");
  require_at_most(region.ports.size(), kMaxPorts, "ports");
  require_at_most(all_operations(region).size(), kMaxOperations, "operations");
  require_at_most(region.cases.size(), kMaxCases, "cases");
  check_buffers(program, region);
  check_ports(region);
  check_blocks(program, region);
  for (const Case& recorded : region.cases) check_case(region, recorded);
}

void check_edges(const Program& program) {
  std::set<PortRef> fed;
  for (const Edge& edge : program.edges) {
    for (const PortRef end : {edge.from, edge.to}) {
      require(program.regions.contains(end.region) && program.regions[end.region].ports.contains(end.port) &&
                  !port_at(program, end).pruned,
              "an edge's port does not exist");
    }
    const Port& from = port_at(program, edge.from);
    const Port& to = port_at(program, edge.to);
    require(
        from.role == PortRole::kOutput && to.role == PortRole::kInput && edge.from.region != edge.to.region,
        "an edge does not lead from an output to another region's input");
    require(from.type == to.type, "an edge joins ports of different types or shapes");
    require(fed.insert(edge.to).second, "two edges feed one input");
  }
}

void check_all(const Program& program) {
  require(!program.regions.empty(), "it has no region");
  require_at_most(program.regions.size(), kMaxRegions, "regions");
  require_at_most(program.modules.size(), kMaxModules, "modules");
  require_at_most(program.kernels.size(), kMaxKernels, "kernels");
  check_each(program.modules, "module", [](ModuleId, const Module& module) {
    require_at_most(module.cubin.size(), kMaxCubinBytes, "bytes");
    require_at_most(module.ptx.size(), kMaxCubinBytes, "bytes of PTX");
  });
  std::set<std::pair<ModuleId, std::string_view>> symbols;
  check_each(program.kernels, "kernel", [&](KernelId, const Kernel& kernel) {
    check_kernel(program, kernel);
    require(symbols.emplace(kernel.module, kernel.symbol).second,
            "another kernel of its module has its symbol");
  });
  std::set<std::string> region_names;
  std::set<std::string> port_names;
  check_each(program.regions, "region", [&](RegionId id, const Region& region) {
    check_region(program, region);
    require(region_names.insert(region.name).second, "another region has its name");
    check_each(region.ports, "port", [&](PortId port, const Port&) {
      require(port_names.insert(full_name(program, {id, port})).second, "another port has its name");
    });
  });
  check_edges(program);
}

}  // namespace

void check_program(const Program& program, const std::string& name) {
  try {
    check_all(program);
  } catch (const Fault& fault) {
    throw Error{
        {.summary = name + " is malformed or beyond leapp's limits",
         .cause = fault.text,
         .remedy = "trace it again, within the limits in docs/formats.md; if that fails too, report a bug"}};
  }
}

}  // namespace leapp
