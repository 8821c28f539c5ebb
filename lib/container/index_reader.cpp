#include <algorithm>
#include <numeric>

#include "base/text.h"
#include "container/blob_section.h"
#include "container/features.h"
#include "container/format1.h"
#include "container/frame.h"
#include "container/index.h"
#include "program/check.h"
#include "program/traversal.h"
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
  const std::vector<JsonValue> all = array.items();
  if (items.empty()) items.reserve(all.size());
  for (const JsonValue& item : all) items.push_back(read(item));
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

Kernel read_description(const JsonValue& json) {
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
  if (const auto value = effects.find("uses_atomics")) kernel.effects.uses_atomics = value->boolean();
  if (const auto value = json.find("waits_first")) kernel.waits_first = value->boolean();
  if (const auto value = json.find("waits_if_compiled")) kernel.waits_if_compiled = value->boolean();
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

ConstantArgument read_constant_argument(const JsonValue& json) {
  const std::vector<JsonValue> items = json.items(3);
  return {{items[0].integer<uint32_t>(), items[1].integer<uint32_t>()}, items[2].integer<uint64_t>()};
}

Dtype read_dtype(const JsonValue& json) {
  const auto dtype = parse_dtype(json.text());
  if (!dtype) throw json.error("has a value that this build does not know");
  return *dtype;
}

Scalar read_scalar(const JsonValue& json) {
  Scalar scalar{read_address(json["source"]),
                {.stored = read_dtype(json["stored"]),
                 .result = read_dtype(json["result"]),
                 .step = json["step"].integer<uint64_t>(),
                 .steps = json["steps"].integer<uint32_t>(),
                 .modulus = json["modulus"].integer<uint64_t>()}};
  if (const auto value = json.find("step_source")) scalar.step_source = read_address(*value);
  return scalar;
}

Binding read_binding(const JsonValue& json) {
  return {json["at"].integer<uint32_t>(), read_scalar(json["value"])};
}

/// The parameters are in a blob of their own, and are filled in later.
Launch read_launch(const JsonValue& json) {
  Launch launch{.kernel = read_id<KernelId>(json["kernel"])};
  read_all(json["relocations"], launch.relocations, read_relocation);
  if (const auto list = json.find("bindings")) read_all(*list, launch.bindings, read_binding);
  if (const auto list = json.find("only_read")) read_all(*list, launch.only_read, read_id<uint32_t>);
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

Fill read_fill(const JsonValue& json) {
  return {.target = read_address(json["target"]),
          .value = json["value"].integer<uint32_t>(),
          .element_bytes = json["element_bytes"].integer<uint32_t>(),
          .columns = json["columns"].integer<uint64_t>(),
          .rows = json["rows"].integer<uint64_t>(),
          .pitch_bytes = json["pitch_bytes"].integer<uint64_t>()};
}

Flag read_flag(const JsonValue& json) {
  return {read_address(json["address"]), json["size_bytes"].integer<uint32_t>()};
}

EagerBuffer read_eager_buffer(const JsonValue& json) {
  const auto [number, begin, end] = read_dim3(json);
  return {number, begin, end};
}

/// `json` is that of `item`, which is an operation or a buffer.
template <typename Item, typename Read>
auto read_origin(const JsonValue& json, const Item& item, Read read_eager) {
  const std::optional<JsonValue> given = json.find("origin");
  if (!given) return usual_origin(item);
  decltype(item.origin) origin{.added_by = (*given)["added_by"].text()};
  read_all((*given)["eager"], origin.eager, read_eager);
  return origin;
}

PortMeaning read_meaning(const JsonValue& port) {
  PortMeaning meaning;
  if (const auto kind = port.find("kind")) meaning.kind = kind->text();
  if (const auto axes = port.find("element_names")) {
    for (const JsonValue& axis : axes->items()) {
      read_all(axis, meaning.element_names.emplace_back(), [](const JsonValue& name) { return name.text(); });
    }
  }
  if (const auto attributes = port.find("attributes")) meaning.attributes = attributes->text();
  return meaning;
}

Port read_port(const JsonValue& json, uint64_t version) {
  Port port;
  port.name = json["name"].text();
  port.role = read_enum<PortRole>(json["role"], kPortRoleNames);
  port.type = json["shape"].tensor_type(read_dtype(json["dtype"]));
  port.pruned = json["pruned"].boolean();
  port.origin = version == 1 ? format1::read_port_origin(json, port.role)
                             : read_enum<PortOrigin>(json["origin"], kPortOriginNames);
  if (!port.pruned) port.buffer = read_id<BufferId>(json["buffer"]);
  if (!port.pruned && port.role == PortRole::kState) port.next = read_id<BufferId>(json["next"]);
  port.meaning = read_meaning(json);
  if (const auto value = json.find("rtol")) port.rtol = value->magnitude();
  if (const auto value = json.find("atol")) port.atol = value->magnitude();
  if (const auto value = json.find("spread"))
    port.spread = {read_dtype((*value)["dtype"]), (*value)["size"].magnitude()};
  if (const auto value = json.find("shown_by")) port.shown_by = read_id<PortId>(*value);
  if (const auto value = json.find("generator")) {
    Generator& generator =
        port.generator.emplace(Generator{(*value)["name"].text(), (*value)["default"].boolean()});
    if (const auto lead = value->find("lead")) generator.lead = lead->integer<uint64_t>();
  }
  return port;
}

RemovedOperation read_removed(const JsonValue& json) {
  RemovedOperation removed{json["number"].integer<uint32_t>(), json["name"].text()};
  read_all(json["after"], removed.after, read_id<uint32_t>);
  return removed;
}

RemovedRegion read_removed_region(const JsonValue& json, uint64_t version) {
  RemovedRegion region{json["name"].text()};
  read_all(json["ports"], region.ports, [&](const JsonValue& port) { return read_port(port, version); });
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
  IndexReader(uint64_t version, std::vector<Blob> blobs) : version_(version), blobs_(std::move(blobs)) {}

  Archive read(const JsonValue& json, FrameKind kind) {
    Archive archive;
    Program& program = archive.program;
    const JsonValue target = json["target"];
    program.target = {target["architecture"].integer<uint32_t>(),
                      target["driver_version"].integer<uint32_t>(), target["device_name"].text()};
    read_all(json["modules"], program.modules, [&](const JsonValue& module) { return read_module(module); });
    read_all(json["kernels"], program.kernels, [&](const JsonValue& kernel) { return read_kernel(kernel); });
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
        read_all(*removed, program.removed_regions,
                 [&](const JsonValue& region) { return read_removed_region(region, version_); });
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

  Kernel read_kernel(const JsonValue& json) const {
    Kernel kernel = read_description(json);
    if (const auto list = json.find("specialisations")) {
      read_all(*list, kernel.specialisations, [&](const JsonValue& each) {
        Specialisation copy{.grid = read_dim3(each["grid"]),
                            .block = read_dim3(each["block"]),
                            .cubin = blob_at(each, "cubin"),
                            .waits_first = each["waits_first"].boolean()};
        read_all(each["arguments"], copy.arguments, read_constant_argument);
        return copy;
      });
    }
    return kernel;
  }

  Buffer read_buffer(const JsonValue& json) const {
    Buffer buffer{.number = json["number"].integer<uint32_t>(),
                  .kind = read_enum<BufferKind>(json["kind"], kBufferKindNames),
                  .size_bytes = json["size_bytes"].integer<uint64_t>(),
                  .initial = blob_at(json, "initial")};
    if (const auto name = json.find("name")) buffer.name = name->text();
    if (const auto value = json.find("separable")) buffer.separable = value->boolean();
    if (const auto list = json.find("restarts")) read_all(*list, buffer.restarts, read_id<uint32_t>);
    if (const auto offset = json.find("offset_bytes")) buffer.offset_bytes = offset->integer<uint64_t>();
    if (const auto list = json.find("relocations")) read_all(*list, buffer.relocations, read_relocation);
    if (const auto global = json.find("global")) {
      buffer.global = {read_id<ModuleId>((*global)["module"]), (*global)["symbol"].text()};
    }
    buffer.origin = read_origin(json, buffer, read_eager_buffer);
    return buffer;
  }

  Case read_case(const JsonValue& json) const {
    Case recorded{.call = json["call"].integer<uint64_t>()};
    read_all(json["values"], recorded.values, [&](const JsonValue& values) {
      return PortValues{blob_at(values, "before"), blob_at(values, "after")};
    });
    return recorded;
  }

  Launch read_kind(const JsonValue& json, std::type_identity<Launch>) {
    if (parameter_sizes_.emplace_back(json["parameter_bytes"].integer<uint16_t>()) > kMaxParameterBytes)
      throw json.error(formatted("has more than {} bytes of parameters", kMaxParameterBytes));
    return read_launch(json);
  }

  static Copy read_kind(const JsonValue& json, std::type_identity<Copy>) {
    return {read_address(json["source"]), read_address(json["target"]), read_pattern(json)};
  }

  static Fill read_kind(const JsonValue& json, std::type_identity<Fill>) { return read_fill(json); }

  static Assign read_kind(const JsonValue& json, std::type_identity<Assign>) {
    return {read_scalar(json["value"]), read_address(json["target"])};
  }

  Guard read_kind(const JsonValue& json, std::type_identity<Guard>) const {
    return {.source = read_address(json["source"]),
            .pattern = read_pattern(json),
            .expected = blob_at(json, "expected"),
            .description = json["description"].text(),
            .lowered = json["lowered"].boolean()};
  }

  While read_kind(const JsonValue& json, std::type_identity<While>) {
    While loop{
        .flag = read_flag(json["flag"]), .until = json["until"].boolean(), .body = read_block(json["body"])};
    if (const auto limit = json.find("limit"))
      loop.limit = {read_address((*limit)["counter"]), (*limit)["most_trips"].integer<uint64_t>()};
    return loop;
  }

  Branch read_kind(const JsonValue& json, std::type_identity<Branch>) {
    Branch branch{read_flag(json["flag"]), json["by_index"].boolean()};
    read_all(json["sides"], branch.sides, [&](const JsonValue& side) { return read_block(side); });
    return branch;
  }

  template <typename... Kinds>
  static int count_kinds(const JsonValue& json, std::type_identity<std::variant<Kinds...>>) {
    return (int{json.find(Kinds::kName).has_value()} + ...);
  }

  /// Tries each alternative of Action in turn, so a kind that has no `read_kind` does not compile.
  template <size_t kIndex = 0>
  Action read_action(const JsonValue& json) {
    if constexpr (kIndex == std::variant_size_v<Action>) {
      throw json.error("holds one of a kind that this build does not know");
    } else {
      using Kind = std::variant_alternative_t<kIndex, Action>;
      const std::optional<JsonValue> found = json.find(Kind::kName);
      if (!found) return read_action<kIndex + 1>(json);
      if (count_kinds(json, std::type_identity<Action>{}) > 1) throw json.error("holds one of several kinds");
      return read_kind(*found, std::type_identity<Kind>{});
    }
  }

  Block read_block(const JsonValue& json) {
    Block block;
    read_all(json["operations"], block.operations, [&](const JsonValue& each) {
      Operation operation{.number = each["number"].integer<uint32_t>(), .action = read_action(each)};
      if (const auto label = each.find("label")) operation.label = label->text();
      read_all(each["reads"], operation.reads, read_id<BufferId>);
      read_all(each["writes"], operation.writes, read_id<BufferId>);
      read_all(each["after"], operation.after, read_id<OperationId>);
      operation.origin = read_origin(each, operation, read_id<uint32_t>);
      return operation;
    });
    return block;
  }

  /// Deals the stored parameters out to the launches, once the index is known to account for all of them.
  void read_parameters(const JsonValue& json, Region& region) {
    const Blob joined = blob_at(json, "parameters");
    const std::vector<uint16_t> sizes = std::exchange(parameter_sizes_, {});
    if (std::accumulate(sizes.begin(), sizes.end(), uint64_t{0}) != joined.size())
      throw json.error("has launches that do not have as many bytes of parameters as are stored");
    const Bytes bytes = joined.bytes();
    auto next = bytes.begin();
    auto size = sizes.begin();
    for_each_operand<Bytes>(region, [&](Bytes& parameters) {
      parameters.assign(next, next + *size);
      next += *size++;
    });
    parameter_bytes_ += stored_size(joined);
  }

  Region read_region(const JsonValue& json) {
    Region region{.name = json["name"].text()};
    read_all(json["buffers"], region.buffers, [&](const JsonValue& buffer) { return read_buffer(buffer); });
    read_all(json["ports"], region.ports, [&](const JsonValue& port) { return read_port(port, version_); });
    if (version_ == 1) {
      region.call = read_block(json);
      format1::separate_load_block(json["operations"], region);
    } else {
      region.load = read_block(json["load"]);
      region.call = read_block(json["call"]);
    }
    read_all(json["notes"], region.notes,
             [](const JsonValue& note) { return Note{note["warning"].boolean(), note["text"].text()}; });
    if (const auto configs = json.find("script_configs")) region.script_configs = configs->text();
    read_parameters(json, region);
    return region;
  }

  uint64_t version_;
  std::vector<Blob> blobs_;
  std::vector<uint16_t> parameter_sizes_;  ///< of the launches of the region that is being read
  uint64_t parameter_bytes_ = 0;
};

/// A field that the reader passed over might have changed a result. Format 1 allowed any such field.
void require_all_read(const JsonDocument& index, const std::string& name) {
  const std::optional<std::string> field = index.find_unread_member("annotations");
  if (!field) return;
  throw Error{{.summary = "cannot read " + name,
               .cause = formatted("its index has the field '{}', which this build does not know", *field),
               .remedy = "upgrade leapp, or make the file again with this build"}};
}

}  // namespace

Archive read_archive(const SharedBytes& file, const std::string& name) {
  Bytes buffer;
  const ByteSpan frame = frame_bytes(file, buffer);
  const auto [version, text] = read_frame(frame, name);
  const JsonDocument index{text, damaged_file(name, "its index"), kListLimits};
  if (version > 1) require_known_features(index.root()["requires"], name);
  std::vector<BlobEntry> entries;
  read_all(index.root()["blobs"], entries, read_blob_entry);
  IndexReader reader{version, read_blob_section(file, kFrameHeaderBytes + text.size(), entries, name)};
  Archive archive = reader.read(index.root(), *frame_kind(frame));
  archive.index_bytes += text.size();
  if (version > 1) require_all_read(index, name);
  check_program(archive.program, name);
  if (version == 1) format1::correct_origins(archive);
  return archive;
}

Problem read_error_record(ByteSpan file, const std::string& name) {
  const JsonDocument record{read_frame(file, name).index, damaged_file(name, "its error record")};
  const JsonValue json = record.root();
  const auto code = static_cast<ExitCode>(json["code"].integer<uint8_t>());
  if (code == ExitCode::kSuccess) throw json["code"].error("is not that of a failure");
  return {code, json["summary"].text(), json["cause"].text(), json["remedy"].text()};
}

}  // namespace leapp
