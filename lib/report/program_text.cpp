#include "report/program_text.h"

#include <algorithm>

#include "base/text.h"
#include "passes/costs.h"
#include "program/dependencies.h"
#include "program/names.h"
#include "program/pipeline.h"
#include "program/traversal.h"
#include "report/bindings.h"
#include "report/columns.h"
#include "report/escape.h"
#include "report/picture.h"
#include "runtime/portability.h"

namespace leapp {
namespace {

std::string section(const std::string& heading, const std::string& body) {
  return body.empty() ? "" : formatted("\n{}\n{}", heading, body);
}

/// "4x2", without the trailing ones.
std::string dimensions_text(const Dim3& dimensions) {
  if (dimensions[2] != 1) return formatted("{}x{}x{}", dimensions[0], dimensions[1], dimensions[2]);
  if (dimensions[1] != 1) return formatted("{}x{}", dimensions[0], dimensions[1]);
  return formatted("{}", dimensions[0]);
}

std::string shape_text(const LaunchShape& shape) {
  std::string text = formatted("<<<{}, {}", dimensions_text(shape.grid), dimensions_text(shape.block));
  text += shape.shared_bytes == 0 ? ">>>" : formatted(", {}>>>", shape.shared_bytes);
  if (shape.cluster != Dim3{}) text += " cluster " + dimensions_text(shape.cluster);
  return shape.cooperative ? text + " cooperative" : text;
}

/// The kernel's number and its bare name: the table of kernels has the namespaces and template arguments.
std::string kernel_cell(const Program& program, KernelId id) {
  std::string name = bare_kernel_name(demangled(program.kernels[id].symbol));
  constexpr size_t kLongest = 36;
  if (name.size() > kLongest) {
    while (name.size() > kLongest - 3 || !is_utf8(name)) name.pop_back();
    name += "...";
  }
  return formatted("k{} {}", index_of(id), name);
}

/// The cells of the columns "operation" and "shape".
std::pair<std::string, std::string> action_cells(const Program& program, const Region& region,
                                                 const Action& action) {
  using Cells = std::pair<std::string, std::string>;
  const auto moves = [&] { return Cells{kind_name(action), size_text(bytes_moved(action))}; };
  const auto on = [&](const Flag& flag) {
    return formatted("on buffer {}", region.buffers[flag.address.buffer].number);
  };
  return std::visit(
      Overloaded{[&](const Launch& launch) {
                   return Cells{kernel_cell(program, launch.kernel), shape_text(launch.shape)};
                 },
                 [&](const Copy&) { return moves(); }, [&](const Fill&) { return moves(); },
                 [&](const Assign&) { return moves(); }, [&](const Guard&) { return moves(); },
                 [&](const While& loop) { return Cells{kind_name(action), on(loop.flag)}; },
                 [&](const Branch& branch) { return Cells{kind_name(action), on(branch.flag)}; }},
      action);
}

/// Adds a row for an operation of the block, and indented rows for those that are nested in it.
void add_operation_rows(const Program& program, const Region& region, const Block& block,
                        const Operation& operation, const char* mark, const std::string& indent,
                        Columns& columns) {
  std::vector<uint32_t> constants;
  std::vector<uint32_t> reads;
  for (const BufferId read : operation.reads) {
    const Buffer& buffer = region.buffers[read];
    (buffer.kind == BufferKind::kConstant ? constants : reads).push_back(buffer.number);
  }
  const auto [name, shape] = action_cells(program, region, operation.action);
  const std::vector<std::string> captions = block_captions(operation.action);
  const auto listed = [&](const std::vector<uint32_t>& numbers) {
    return captions.empty() ? number_ranges(numbers) : "";
  };
  columns.add({formatted("{}{}", operation.number, mark), indent + name, shape, listed(constants),
               listed(reads), listed(numbers_of(region, operation.writes)),
               number_ranges(numbers_of(block, operation.after)), operation.label});
  auto caption = captions.begin();
  for_each_operand<Block>(operation.action, [&](const Block& nested) {
    columns.add({"", formatted("{} {}:", indent, *caption++)});
    for (const Operation& each : nested.operations)
      add_operation_rows(program, region, nested, each, "", indent + "  ", columns);
  });
}

std::string operations_text(const Program& program, const Region& region) {
  const std::vector<const Operation*> all = all_operations(region);
  if (all.empty()) return "";
  const std::vector<OperationId> path = critical_path(region.call);
  const bool labelled = std::ranges::any_of(all, [](const Operation* each) { return !each->label.empty(); });
  Columns columns;
  columns.add({"#", "operation", "shape", "constants", "reads", "writes", "after", labelled ? "label" : ""});
  const auto add = [&](const Block& block, OperationId id, const char* mark) {
    add_operation_rows(program, region, block, block.operations[id], mark, "", columns);
  };
  for (const OperationId id : region.load.operations.ids()) add(region.load, id, " at load");
  for (const OperationId id : region.call.operations.ids())
    add(region.call, id, std::ranges::binary_search(path, id) ? "*" : "");
  return section(
      formatted("operations, with the buffers that they use (* marks the critical path of {})", path.size()),
      columns.text());
}

std::string guards_text(const Region& region) {
  Columns columns;
  for (const Operation& operation : region.call.operations) {
    if (const auto* guard = std::get_if<Guard>(&operation.action)) {
      columns.add({formatted("guard {}", operation.number), guard->description,
                   guard->lowered ? "compared on the GPU" : ""});
    }
  }
  return section("guards", columns.text());
}

std::string bindings_text(const Program& program, const Region& region) {
  Columns columns;
  for (const ListedBinding& binding : list_bindings(program, region)) {
    columns.add({describe(program, *binding.operation),
                 binding.argument ? formatted("argument {}, at byte {}", *binding.argument, binding.at)
                                  : binding.target,
                 std::string{name_of(binding.dtype)}, "= " + binding.value});
  }
  return section("bindings", columns.text());
}

/// A line for each kind, then one for each buffer that has a name or keeps what a call left in it.
std::string buffers_text(const Region& region) {
  Columns kinds;
  for (const BufferKind kind : kBufferKinds) {
    uint64_t count = 0;
    uint64_t size_bytes = 0;
    const Buffer* largest = nullptr;
    for (const Buffer& buffer : region.buffers) {
      if (buffer.kind != kind) continue;
      ++count;
      size_bytes += buffer.size_bytes;
      if (largest == nullptr || buffer.size_bytes > largest->size_bytes) largest = &buffer;
    }
    if (largest == nullptr) continue;
    kinds.add({std::string{word_for(kind)}, counted(count, "buffer"), size_text(size_bytes),
               count == 1 ? "" : "the largest is " + describe(*largest)});
  }
  Columns notable;
  for (const Buffer& buffer : region.buffers) {
    if (buffer.kind == BufferKind::kPort) continue;
    if (buffer.name.empty() && buffer.kind != BufferKind::kPersistent) continue;
    notable.add({formatted("buffer {}", buffer.number), std::string{word_for(buffer.kind)},
                 size_text(buffer.size_bytes), demangled(buffer.name),
                 buffer.global ? formatted("a variable of m{}", index_of(buffer.global->module)) : ""});
  }
  if (std::ranges::any_of(region.buffers, [](const Buffer& each) { return each.offset_bytes.has_value(); }))
    kinds.add({"scratch", "as planned", size_text(scratch_bytes(region))});
  return section("buffers", kinds.text()) + section("named and persistent buffers", notable.text());
}

std::string region_text(const Program& program, const Region& region) {
  const Totals totals = totals_of(region);
  const std::string cases = region.cases.empty() ? "" : ", " + counted(region.cases.size(), "case");
  return formatted("\nregion '{}': {}, {} of buffers{}\n", printable(region.name), operations_phrase(totals),
                   size_text(totals.buffer_bytes), cases) +
         section("ports", ports_text(region, true)) + section("notes", notes_text(region)) +
         buffers_text(region) + guards_text(region) + bindings_text(program, region) +
         operations_text(program, region);
}

std::string effects_phrase(const Effects& effects) {
  if (!effects.analysed()) return "may write all that it reaches: " + effects.unknown_because;
  std::string text = "effects from its machine code";
  if (effects.order_dependent())
    text += effects.adds_floats_atomically ? "; adds floats atomically" : "; uses atomics";
  return effects.polls ? text + "; may poll" : text;
}

std::string kernels_text(const Program& program) {
  const Table<KernelId, uint64_t> counts = launch_counts(program);
  Columns columns;
  for (const KernelId id : program.kernels.ids()) {
    const Kernel& kernel = program.kernels[id];
    columns.add({formatted("k{}", index_of(id)), kernel_name(kernel.symbol)});
    columns.add({"", formatted("  {}; in m{}; {}", counted(counts[id], "launch", "launches"),
                               index_of(kernel.module), effects_phrase(kernel.effects))});
  }
  return columns.text();
}

std::string modules_text(const Program& program) {
  Columns columns;
  for (const ModuleId id : program.modules.ids()) {
    const Module& module = program.modules[id];
    const std::optional<PtxNeeds> needs = ptx_needs(module);
    columns.add(
        {formatted("m{}", index_of(id)), module.cubin.empty() ? "no cubin" : size_text(module.cubin.size()),
         needs ? formatted("{} of PTX for {}", size_text(module.ptx.size()), needs->target()) : "no PTX",
         module.library.empty() ? "of unknown origin" : "from " + module.library,
         module.vendor ? "vendor code" : ""});
  }
  return columns.text();
}

std::string gpus_phrase(const Program& program) {
  std::string native = formatted("needs an {} GPU", architecture_text(program.target.architecture));
  const std::optional<PtxNeeds> needs = ptx_needs(program);
  if (!needs) return native;
  const std::string compiled = formatted("{}, and a driver for CUDA {} to compile its PTX", needs->reach(),
                                         cuda_version_text(needs->driver_version()));
  return has_every_cubin(program) ? formatted("{}; or {}", native, compiled) : "needs " + compiled;
}

std::string port_remark(const Region& region, const Port& port, bool with_buffers) {
  if (port.pruned) return "pruned";
  std::vector<std::string> parts;
  if (with_buffers) parts.push_back(formatted("buffer {}", region.buffers[port.buffer].number));
  if (with_buffers && port.role == PortRole::kState && port.next != port.buffer) {
    parts.push_back(formatted("next value in buffer {}", region.buffers[port.next].number));
  }
  if (port.origin != PortOrigin::kDeclared)
    parts.emplace_back(port.generator ? "a random generator" : "undeclared");
  if (!port.meaning.kind.empty()) parts.push_back(port.meaning.kind);
  if (port.spread) parts.push_back(formatted("spread {:.2g}", port.spread->size));
  if (port.rtol) parts.push_back(formatted("rtol {}", *port.rtol));
  if (port.atol) parts.push_back(formatted("atol {}", *port.atol));
  return joined(parts);
}

}  // namespace

std::string operations_phrase(const Totals& totals) {
  std::vector<std::string> parts{counted(totals.launches, "launch", "launches")};
  if (totals.copies != 0) parts.push_back(counted(totals.copies, "copy", "copies"));
  if (totals.fills != 0) parts.push_back(counted(totals.fills, "fill"));
  if (totals.assignments != 0) parts.push_back(counted(totals.assignments, "assignment"));
  if (totals.loops != 0) parts.push_back(counted(totals.loops, "loop"));
  if (totals.branches != 0) parts.push_back(counted(totals.branches, "branch", "branches"));
  if (totals.guards != 0) parts.push_back(counted(totals.guards, "guard"));
  return joined(parts);
}

std::string ports_text(const Region& region, bool with_buffers) {
  Columns columns;
  for (const Port& port : region.ports) {
    columns.add({std::string{word_for(port.role)}, port.name, to_string(port.type),
                 port_remark(region, port, with_buffers)});
  }
  return columns.text();
}

std::string notes_text(const Region& region) {
  std::string text;
  for (const Note& note : region.notes) {
    text += formatted("  {}: {}\n", note.warning ? "warning" : "note", printable_lines(note.text, "    "));
  }
  return text;
}

std::string edges_text(const Program& program) {
  Columns columns;
  for (const Edge& edge : program.edges) {
    std::vector<std::string> remarks;
    if (is_feedback(edge)) remarks.emplace_back("feedback");
    if (is_internal(program, edge.from)) remarks.emplace_back("internal");
    columns.add({full_name(program, edge.from), "->", full_name(program, edge.to), joined(remarks)});
  }
  return program.edges.empty() ? "" : "edges\n" + columns.text();
}

std::string program_text(const Program& program) {
  const Target& target = program.target;
  std::string text = formatted("{} (traced on {} with a driver for CUDA {})\n", gpus_phrase(program),
                               printable(target.device_name), cuda_version_text(target.driver_version));
  if (!program.edges.empty()) text += '\n' + edges_text(program);
  for (const Region& region : program.regions) text += region_text(program, region);
  return text + section("kernels", kernels_text(program)) + section("modules", modules_text(program));
}

}  // namespace leapp
