#include <algorithm>

#include "base/text.h"
#include "container/blob_section.h"
#include "container/frame.h"
#include "container/index.h"
#include "program/check.h"
#include "tensor/json_reader.h"

namespace leapp {
namespace {

/// check_program has these too, but parsing an index that long takes seconds and gigabytes.
constexpr std::array<JsonLimit, 9> kListLimits{{
    {"regions", kMaxRegions},
    {"removed_regions", kMaxRegions},
    {"modules", kMaxModules},
    {"kernels", kMaxKernels},
    {"operations", kMaxOperations},
    {"removed", kMaxOperations},
    {"buffers", kMaxBuffers},
    {"ports", kMaxPorts},
    {"cases", kMaxCases},
}};

/// Fills a vector or a Table.
template <typename Items, typename Read>
void read_all(const JsonValue& array, Items& items, Read read) {
  for (const JsonValue& item : array.items()) items.push_back(read(item));
}

template <typename Id>
Id read_id(const JsonValue& json) {
  return static_cast<Id>(json.integer<uint32_t>());
}

template <typename Enum, size_t kCount>
Enum read_enum(const JsonValue& json, const std::array<std::string_view, kCount>& names) {
  const auto* found = std::ranges::find(names, json.text());
  if (found == names.end()) throw json.error("has a value that this build does not know");
  return static_cast<Enum>(found - names.begin());
}

Digest read_digest(const JsonValue& json) {
  if (const auto digest = parse_digest(json.text())) return *digest;
  throw json.error("is not 32 hexadecimal digits");
}

BlobEntry read_blob_entry(const JsonValue& json) {
  return {json["size_bytes"].integer<uint64_t>(), read_digest(json["digest"])};
}

ByteRange read_range(const JsonValue& json) {
  const std::vector<JsonValue> items = json.items(2);
  return {items[0].integer<uint32_t>(), items[1].integer<uint32_t>()};
}

Roots read_roots(const JsonValue& json) {
  Roots roots;
  for (const JsonValue& word : json["words"].items()) roots.words.insert(word.integer<uint32_t>());
  for (const JsonValue& symbol : json["globals"].items()) roots.globals.insert(symbol.text());
  return roots;
}

Access read_access(const JsonValue& json) {
  return {read_roots(json["direct"]), read_roots(json["indirect"])};
}

Kernel read_kernel(const JsonValue& json) {
  const JsonValue effects = json["effects"];
  Kernel kernel{.module = read_id<ModuleId>(json["module"]), .symbol = json["symbol"].text()};
  read_all(json["parameters"], kernel.parameters, read_range);
  kernel.effects.unknown_because = effects["unknown_because"].text();
  kernel.effects.reads = read_access(effects["reads"]);
  kernel.effects.writes = read_access(effects["writes"]);
  read_all(effects["loaded"], kernel.effects.loaded, read_range);
  kernel.effects.adds_floats_atomically = effects["adds_floats_atomically"].boolean();
  kernel.effects.polls = effects["polls"].boolean();
  kernel.effects.unsupported = effects["unsupported"].text();
  if (const auto value = json.find("waits_first")) kernel.waits_first = value->boolean();
  return kernel;
}

Address read_address(const JsonValue& json) {
  const std::vector<JsonValue> items = json.items(2);
  return {read_id<BufferId>(items[0]), items[1].integer<int64_t>()};
}

Relocation read_relocation(const JsonValue& json) {
  const std::vector<JsonValue> items = json.items(3);
  return {items[0].integer<uint64_t>(), {read_id<BufferId>(items[1]), items[2].integer<int64_t>()}};
}

Dim3 read_dim3(const JsonValue& json) {
  const std::vector<JsonValue> items = json.items(3);
  return {items[0].integer<uint32_t>(), items[1].integer<uint32_t>(), items[2].integer<uint32_t>()};
}

/// Without its parameters.
Launch read_launch(const JsonValue& json) {
  Launch launch{.kernel = read_id<KernelId>(json["kernel"])};
  read_all(json["relocations"], launch.relocations, read_relocation);
  LaunchShape& shape = launch.shape;
  shape.grid = read_dim3(json["grid"]);
  shape.block = read_dim3(json["block"]);
  if (const auto value = json.find("shared_bytes")) shape.shared_bytes = value->integer<uint32_t>();
  if (const auto value = json.find("cluster")) shape.cluster = read_dim3(*value);
  if (const auto value = json.find("preferred_cluster")) shape.preferred_cluster = read_dim3(*value);
  if (const auto value = json.find("cluster_policy")) shape.cluster_policy = value->integer<uint32_t>();
  if (const auto value = json.find("shared_carveout")) shape.shared_carveout = value->integer<int32_t>();
  if (const auto value = json.find("cooperative")) shape.cooperative = value->boolean();
  if (const auto value = json.find("programmatic")) shape.programmatic = value->boolean();
  return launch;
}

Pattern read_pattern(const JsonValue& json) {
  Pattern pattern{json["run_bytes"].integer<uint64_t>()};
  read_all(json["loops"], pattern.loops, [](const JsonValue& loop) {
    const std::vector<JsonValue> items = loop.items(3);
    return Loop{items[0].integer<uint64_t>(), items[1].integer<int64_t>(), items[2].integer<int64_t>()};
  });
  return pattern;
}

Copy read_copy(const JsonValue& json) {
  return {read_address(json["source"]), read_address(json["target"]), read_pattern(json)};
}

/// Without its expected bytes.
Guard read_guard(const JsonValue& json) {
  return {.source = read_address(json["source"]),
          .pattern = read_pattern(json),
          .description = json["description"].text(),
          .lowered = json["lowered"].boolean()};
}

Fill read_fill(const JsonValue& json) {
  return {.target = read_address(json["target"]),
          .value = json["value"].integer<uint32_t>(),
          .element_bytes = json["element_bytes"].integer<uint32_t>(),
          .columns = json["columns"].integer<uint64_t>(),
          .rows = json["rows"].integer<uint64_t>(),
          .pitch_bytes = json["pitch_bytes"].integer<uint64_t>()};
}

Action read_action(const JsonValue& json) {
  if (const auto launch = json.find("launch")) return read_launch(*launch);
  if (const auto copy = json.find("copy")) return read_copy(*copy);
  if (const auto fill = json.find("fill")) return read_fill(*fill);
  if (const auto guard = json.find("guard")) return read_guard(*guard);
  throw json.error("holds one of a kind that this build does not know");
}

Operation read_operation(const JsonValue& json) {
  Operation operation{.number = json["number"].integer<uint32_t>(), .action = read_action(json)};
  if (const auto label = json.find("label")) operation.label = label->text();
  if (const auto value = json.find("at_load")) operation.at_load = value->boolean();
  read_all(json["reads"], operation.reads, read_id<BufferId>);
  read_all(json["writes"], operation.writes, read_id<BufferId>);
  read_all(json["after"], operation.after, read_id<OperationId>);
  return operation;
}

/// Deals `joined` out to the launches, once the index is known to account for all of it.
void read_parameters(const JsonValue& operations, const Blob& joined, Region& region) {
  std::vector<size_t> sizes;
  uint64_t total = 0;
  for (const JsonValue& operation : operations.items()) {
    const auto launch = operation.find("launch");
    sizes.push_back(launch ? (*launch)["parameter_bytes"].integer<uint16_t>() : 0);
    if (sizes.back() > kMaxParameterBytes)
      throw launch->error(formatted("has more than {} bytes of parameters", kMaxParameterBytes));
    total += sizes.back();
  }
  if (total != joined.size()) throw operations.error("do not have as many bytes of parameters as are stored");
  const Bytes bytes = joined.bytes();
  auto next = bytes.begin();
  for (const OperationId id : region.operations.ids()) {
    const auto end = next + static_cast<ptrdiff_t>(sizes[index_of(id)]);
    if (auto* launch = std::get_if<Launch>(&region.operations[id].action))
      launch->parameters.assign(next, end);
    next = end;
  }
}

PortMeaning read_meaning(const JsonValue& port) {
  PortMeaning meaning;
  if (const auto kind = port.find("kind")) meaning.kind = kind->text();
  if (const auto axes = port.find("element_names")) {
    for (const JsonValue& axis : axes->items()) {
      read_all(axis, meaning.element_names.emplace_back(), [](const JsonValue& name) { return name.text(); });
    }
  }
  return meaning;
}

Port read_port(const JsonValue& json) {
  const auto dtype = parse_dtype(json["dtype"].text());
  if (!dtype) throw json["dtype"].error("has a value that this build does not know");
  Port port;
  port.name = json["name"].text();
  port.role = read_enum<PortRole>(json["role"], kPortRoleNames);
  port.type = json["shape"].tensor_type(*dtype);
  port.pruned = json["pruned"].boolean();
  port.declared = json["declared"].boolean();
  if (!port.pruned) port.buffer = read_id<BufferId>(json["buffer"]);
  if (!port.pruned && port.role == PortRole::kState) port.next = read_id<BufferId>(json["next"]);
  port.meaning = read_meaning(json);
  return port;
}

RemovedOperation read_removed(const JsonValue& json) {
  RemovedOperation removed{json["number"].integer<uint32_t>(), json["name"].text()};
  read_all(json["after"], removed.after, read_id<uint32_t>);
  return removed;
}

RemovedRegion read_removed_region(const JsonValue& json) {
  RemovedRegion region{json["name"].text()};
  read_all(json["ports"], region.ports, read_port);
  read_all(json["removed"], region.removed, read_removed);
  if (!std::ranges::all_of(region.ports, &Port::pruned)) throw json.error("has a port that is not pruned");
  return region;
}

PortRef read_port_ref(const JsonValue& json) {
  const std::vector<JsonValue> items = json.items(2);
  return {read_id<RegionId>(items[0]), read_id<PortId>(items[1])};
}

Edge read_edge(const JsonValue& json) { return {read_port_ref(json["from"]), read_port_ref(json["to"])}; }

/// Reads the parts that refer to blobs.
class IndexReader {
 public:
  explicit IndexReader(std::vector<Blob> blobs) : blobs_(std::move(blobs)) {}

  Archive read(const JsonValue& json, FrameKind kind) {
    Archive archive;
    Program& program = archive.program;
    const JsonValue target = json["target"];
    program.target = {target["architecture"].integer<uint32_t>(),
                      target["driver_version"].integer<uint32_t>(), target["device_name"].text()};
    read_all(json["modules"], program.modules, [&](const JsonValue& module) { return read_module(module); });
    read_all(json["kernels"], program.kernels, read_kernel);
    if (kind == FrameKind::kBundle) {
      archive.model = {read_digest(json["model"]["hash"]), json["model"]["region_count"].integer<uint32_t>()};
      if (const auto edges = json["model"].find("edges")) read_all(*edges, archive.model->edges, read_edge);
      program.regions.add(read_region(json["region"]));
    } else {
      for (const JsonValue& each : json["regions"].items()) {
        Region& region = program.regions.emplace_back(read_region(each));
        read_all(each["cases"], region.cases, [&](const JsonValue& recorded) { return read_case(recorded); });
        region.observations = blob_at(each, "observations");
        if (const auto removed = each.find("removed")) read_all(*removed, region.removed, read_removed);
      }
      read_all(json["edges"], program.edges, read_edge);
      if (const auto removed = json.find("removed_regions")) {
        read_all(*removed, program.removed_regions, read_removed_region);
      }
    }
    archive.index_bytes = parameter_bytes_;
    return archive;
  }

 private:
  Blob blob_at(const JsonValue& object, std::string_view key) const {
    const auto json = object.find(key);
    if (!json) return {};
    const auto number = json->integer<uint64_t>();
    if (number >= blobs_.size()) throw json->error("names a blob that does not exist");
    return blobs_[number];
  }

  Module read_module(const JsonValue& json) const {
    return {blob_at(json, "cubin"), json["origin"].text(), json["vendor"].boolean(), blob_at(json, "ptx")};
  }

  Buffer read_buffer(const JsonValue& json) const {
    Buffer buffer{.number = json["number"].integer<uint32_t>(),
                  .kind = read_enum<BufferKind>(json["kind"], kBufferKindNames),
                  .size_bytes = json["size_bytes"].integer<uint64_t>(),
                  .initial = blob_at(json, "initial")};
    if (const auto name = json.find("name")) buffer.name = name->text();
    if (const auto offset = json.find("offset_bytes")) buffer.offset_bytes = offset->integer<uint64_t>();
    if (const auto list = json.find("relocations")) read_all(*list, buffer.relocations, read_relocation);
    if (const auto global = json.find("global")) {
      buffer.global = {read_id<ModuleId>((*global)["module"]), (*global)["symbol"].text()};
    }
    return buffer;
  }

  Case read_case(const JsonValue& json) const {
    Case recorded{.call = json["call"].integer<uint64_t>()};
    read_all(json["values"], recorded.values, [&](const JsonValue& values) {
      return PortValues{blob_at(values, "before"), blob_at(values, "after")};
    });
    return recorded;
  }

  Region read_region(const JsonValue& json) {
    Region region{.name = json["name"].text()};
    read_all(json["buffers"], region.buffers, [&](const JsonValue& buffer) { return read_buffer(buffer); });
    read_all(json["ports"], region.ports, read_port);
    read_all(json["operations"], region.operations, [&](const JsonValue& each) {
      Operation operation = read_operation(each);
      if (auto* guard = std::get_if<Guard>(&operation.action))
        guard->expected = blob_at(each["guard"], "expected");
      return operation;
    });
    read_all(json["notes"], region.notes,
             [](const JsonValue& note) { return Note{note["warning"].boolean(), note["text"].text()}; });
    const Blob parameters = blob_at(json, "parameters");
    read_parameters(json["operations"], parameters, region);
    parameter_bytes_ += stored_size(parameters);
    return region;
  }

  std::vector<Blob> blobs_;
  uint64_t parameter_bytes_ = 0;
};

}  // namespace

Archive read_archive(const SharedBytes& file, const std::string& name) {
  const std::string_view text = read_frame(file.bytes, name);
  const JsonDocument index{text, damaged_file(name, "its index"), kListLimits};
  std::vector<BlobEntry> entries;
  read_all(index.root()["blobs"], entries, read_blob_entry);
  IndexReader reader{read_blob_section(file, kFrameHeaderBytes + text.size(), entries, name)};
  Archive archive = reader.read(index.root(), *frame_kind(file.bytes));
  archive.index_bytes += text.size();
  check_program(archive.program, name);
  return archive;
}

Problem read_error_record(ByteSpan file, const std::string& name) {
  const JsonDocument record{read_frame(file, name), damaged_file(name, "its error record")};
  const JsonValue json = record.root();
  const auto code = static_cast<ExitCode>(json["code"].integer<uint8_t>());
  if (code == ExitCode::kSuccess) throw json["code"].error("is not that of a failure");
  return {code, json["summary"].text(), json["cause"].text(), json["remedy"].text()};
}

}  // namespace leapp
