#include "base/text.h"
#include "program/actions.h"
#include "program/dependencies.h"
#include "program/names.h"
#include "program/pipeline.h"
#include "report/bindings.h"
#include "report/json_parts.h"
#include "runtime/portability.h"

namespace leapp {
namespace {

Json totals_json(const Totals& totals) {
  return {{"launches", totals.launches},
          {"copies", totals.copies},
          {"fills", totals.fills},
          {"assignments", totals.assignments},
          {"guards", totals.guards},
          {"loops", totals.loops},
          {"branches", totals.branches},
          {"buffers", totals.buffers},
          {"buffer_bytes", totals.buffer_bytes},
          {"constant_bytes", totals.constant_bytes}};
}

Json buffer_json(const Buffer& buffer) {
  return {{"number", buffer.number},
          {"name", buffer.name},
          {"kind", word_for(buffer.kind)},
          {"size_bytes", buffer.size_bytes},
          {"initial_bytes", buffer.initial.size()},
          {"offset_bytes", buffer.offset_bytes ? Json(*buffer.offset_bytes) : Json()},
          {"module", buffer.global ? Json(index_of(buffer.global->module)) : Json()}};
}

Json launch_json(const Program& program, const Launch& launch) {
  const LaunchShape& shape = launch.shape;
  return {{"kernel", index_of(launch.kernel)},
          {"kernel_name", kernel_name(program.kernels[launch.kernel].symbol)},
          {"grid", shape.grid},
          {"block", shape.block},
          {"shared_bytes", shape.shared_bytes},
          {"cluster", shape.cluster == Dim3{} ? Json() : Json(shape.cluster)},
          {"cooperative", shape.cooperative}};
}

Json size_json(const Action& action) { return {{"size_bytes", bytes_moved(action)}}; }

Json guard_json(const Guard& guard) {
  return {{"size_bytes", bytes_moved(guard)}, {"description", guard.description}, {"lowered", guard.lowered}};
}

Json flag_json(const Region& region, const Flag& flag) {
  return {{"flag", region.buffers[flag.address.buffer].number}, {"size_bytes", flag.size_bytes}};
}

Json operation_json(const Program& program, const Region& region, const Block& block,
                    const Operation& operation) {
  Json json{{"number", operation.number}, {"kind", kind_name(operation.action)}, {"label", operation.label}};
  json.update(std::visit(Overloaded{[&](const Launch& launch) { return launch_json(program, launch); },
                                    [](const Copy& copy) { return size_json(copy); },
                                    [](const Fill& fill) { return size_json(fill); },
                                    [](const Assign& assign) { return size_json(assign); },
                                    [](const Guard& guard) { return guard_json(guard); },
                                    [&](const While& loop) { return flag_json(region, loop.flag); },
                                    [&](const Branch& branch) { return flag_json(region, branch.flag); }},
                         operation.action));
  json["at_load"] = &block == &region.load;
  json["reads"] = numbers_of(region, operation.reads);
  json["writes"] = numbers_of(region, operation.writes);
  json["after"] = numbers_of(block, operation.after);
  const std::vector<std::string> captions = block_captions(operation.action);
  auto caption = captions.begin();
  for_each_operand<Block>(operation.action, [&](const Block& nested) {
    const auto inner = [&](const Operation& each) { return operation_json(program, region, nested, each); };
    json["blocks"].push_back({{"when", *caption++}, {"operations", json_array(nested.operations, inner)}});
  });
  return json;
}

Json whole_region_json(const Program& program, const Region& region) {
  Json json = region_json(region);
  for (const PortId id : region.ports.ids()) {
    const Port& port = region.ports[id];
    if (port.pruned) continue;
    Json& listed = json["ports"][index_of(id)];
    listed["buffer"] = region.buffers[port.buffer].number;
    if (port.role == PortRole::kState) listed["next_buffer"] = region.buffers[port.next].number;
  }
  json["buffers"] = json_array(region.buffers, buffer_json);
  Json& operations = json["operations"] = Json::array();
  for (const Block* block : {&region.load, &region.call}) {
    for (const Operation& operation : block->operations)
      operations.push_back(operation_json(program, region, *block, operation));
  }
  json["bindings"] = json_array(list_bindings(program, region), [](const ListedBinding& binding) {
    Json listed{{"operation", binding.operation->number},
                {"dtype", name_of(binding.dtype)},
                {"port", binding.port},
                {"value", binding.value}};
    if (!binding.argument) listed["target"] = binding.target;
    if (binding.argument) listed.update({{"argument", *binding.argument}, {"offset_bytes", binding.at}});
    return listed;
  });
  json["scratch_bytes"] = scratch_bytes(region);
  json["critical_path"] = numbers_of(region.call, critical_path(region.call));
  return json;
}

Json kernel_json(const Kernel& kernel, uint64_t launches) {
  const Effects& effects = kernel.effects;
  return {{"name", demangled(kernel.symbol)},
          {"symbol", kernel.symbol},
          {"module", index_of(kernel.module)},
          {"launches", launches},
          {"analysed", effects.analysed()},
          {"unknown_because", effects.analysed() ? Json() : Json(effects.unknown_because)},
          {"adds_floats_atomically", effects.analysed() ? Json(effects.adds_floats_atomically) : Json()},
          {"polls", effects.analysed() ? Json(effects.polls) : Json()}};
}

Json ptx_json(const std::optional<PtxNeeds>& needs) {
  if (!needs) return {};
  return {{"target", needs->target()},
          {"version", cuda_version_text(needs->version)},
          {"cuda_version", cuda_version_text(needs->driver_version())}};
}

Json module_json(const Module& module) {
  return {{"origin", module.library},
          {"vendor", module.vendor},
          {"size_bytes", module.cubin.size()},
          {"ptx", ptx_json(ptx_needs(module))},
          {"ptx_bytes", module.ptx.size()}};
}

Json sizes_json(const FileSizes& sizes) {
  return {{"total_bytes", sizes.total_bytes},     {"external_bytes", sizes.external_bytes},
          {"index_bytes", sizes.index_bytes},     {"code_bytes", sizes.code_bytes},
          {"initial_bytes", sizes.initial_bytes}, {"case_bytes", sizes.case_bytes}};
}

}  // namespace

Json port_json(const std::string& name, PortRole role, const TensorType& type) {
  return {{"name", name}, {"role", word_for(role)}, {"dtype", name_of(type.dtype)}, {"shape", type.shape}};
}

Json target_json(const Target& target) {
  return {{"architecture", architecture_text(target.architecture)},
          {"cuda_version", cuda_version_text(target.driver_version)},
          {"name", target.device_name}};
}

Json region_json(const Region& region) {
  const auto listed_port = [](const Port& port) {
    Json json = port_json(port.name, port.role, port.type);
    json["pruned"] = port.pruned;
    json["declared"] = port.origin == PortOrigin::kDeclared;
    if (!port.meaning.kind.empty()) json["kind"] = port.meaning.kind;
    if (!port.meaning.element_names.empty()) json["element_names"] = port.meaning.element_names;
    if (port.generator) json["generator"] = true;
    if (port.rtol) json["rtol"] = *port.rtol;
    if (port.atol) json["atol"] = *port.atol;
    if (port.spread) json["spread"] = {{"dtype", name_of(port.spread->dtype)}, {"size", port.spread->size}};
    return json;
  };
  const auto note_json = [](const Note& note) {
    return Json{{"warning", note.warning}, {"text", note.text}};
  };
  return {{"name", region.name},
          {"ports", json_array(region.ports, listed_port)},
          {"cases", region.cases.size()},
          {"totals", totals_json(totals_of(region))},
          {"notes", json_array(region.notes, note_json)}};
}

Json edges_json(const Program& program) {
  return json_array(program.edges, [&](const Edge& edge) {
    return Json{{"from", full_name(program, edge.from)},
                {"to", full_name(program, edge.to)},
                {"feedback", is_feedback(edge)}};
  });
}

Json file_json(const ProgramFile& file) {
  const Program& program = file.program;
  const Table<KernelId, uint64_t> launches = launch_counts(program);
  return {
      {"kind", name_of(file.kind)},
      {"model_hash", file.model_hash ? Json(to_hex(*file.model_hash)) : Json()},
      {"sizes", sizes_json(file.sizes)},
      {"target", target_json(program.target)},
      {"has_machine_code", has_every_cubin(program)},
      {"ptx", ptx_json(ptx_needs(program))},
      {"regions",
       json_array(program.regions, [&](const Region& region) { return whole_region_json(program, region); })},
      {"edges", edges_json(program)},
      {"kernels", json_array(program.kernels.ids(),
                             [&](KernelId id) { return kernel_json(program.kernels[id], launches[id]); })},
      {"modules", json_array(program.modules, module_json)}};
}

}  // namespace leapp
