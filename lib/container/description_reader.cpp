#include <strings.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/file_set.h"
#include "base/links.h"
#include "base/log.h"
#include "base/shared_file.h"
#include "base/text.h"
#include "container/cases_file.h"
#include "container/description.h"
#include "container/runtime_metadata.h"
#include "container/yaml.h"
#include "program/check.h"
#include "program/names.h"
#include "program/pipeline.h"
#include "tensor/safetensors.h"

namespace leapp {
namespace fs = std::filesystem;
namespace {

struct Part {
  fs::path path;
  SharedBytes bytes;
  ProgramFile file;
};

struct Candidate {
  fs::path path;     ///< as the description names it
  fs::path version;  ///< that path, or a hidden file that a killed export left in its place
};

/// Ports by what the description calls them. A region's id is its position among the exported ones.
using PortNames = std::map<std::string, PortRef>;

/// "'q' float32[1,2]".
std::string signature_of(const YamlValue& tensor) {
  const YamlValue shape = tensor["shape"];
  std::string extents;
  if (shape.is_text()) {
    extents = shape.text();  // NVIDIA's tools take "[1, 2]" too
    std::erase(extents, ' ');
  } else {
    std::vector<std::string> each;
    for (const YamlValue& extent : shape.items()) each.push_back(extent.text());
    extents = "[" + joined(each, ",") + "]";
  }
  return formatted("'{}' {}{}", tensor["name"].text(), tensor["dtype"].text(), extents);
}

class DescriptionReader {
 public:
  DescriptionReader(ByteSpan file, const std::string& name, const fs::path& path)
      : name_(name),
        names_(link_chain(path)),
        document_(
            file,
            {.summary = "cannot read " + name,
             .remedy =
                 "correct it, or write it again with leapp export-onnx --yaml and keep its files together"}) {
  }

  ProgramFile read() && {
    const YamlValue models = document_.root()["models"];
    auto entries = models.members();
    if (entries.empty() || entries.size() > kMaxRegions)
      throw models.error(formatted("there must be 1 to {} models", kMaxRegions));
    restore_order(entries);
    for (const auto& [key, model] : entries) add_part(key, model);
    const YamlValue pipeline = document_.root()["pipeline"];
    read_flow(pipeline, "data_flow");
    read_flow(pipeline, "feedback_flow");
    for (const auto& [name, input] : inputs_) {
      if (port(input).role == PortRole::kState && !fed_.contains(input))
        throw pipeline.error(formatted("feedback_flow does not feed the state '{}'", name));
    }
    read_outputs(pipeline);
    read_initial_values(pipeline);
    const std::vector<RegionId> regions = order(pipeline);
    check_callers_ports(pipeline, "inputs", inputs_, fed_);
    check_callers_ports(pipeline, "outputs", outputs_, feeding_);
    return assemble(regions);
  }

 private:
  std::optional<YamlValue> information(std::string_view key) const {
    const std::optional<YamlValue> system = document_.root().find("system information");
    return system ? system->find(key) : std::nullopt;
  }

  /// Hosts number the ports region by region, and that must not change when a tool sorts the keys.
  void restore_order(std::vector<std::pair<std::string, YamlValue>>& models) const {
    const std::optional<YamlValue> listed = information(kModelOrderKey);
    if (!listed) return;
    std::map<std::string, size_t> positions;
    for (const YamlValue& name : listed->items()) positions.emplace(name.text(), positions.size());
    std::ranges::stable_sort(models, {}, [&](const auto& model) {
      const auto found = positions.find(model.first);
      return found != positions.end() ? found->second : positions.size();
    });
  }

  Region& region(RegionId id) { return parts_[id].file.program.regions.front(); }
  Port& port(PortRef ref) { return region(ref.region).ports[ref.port]; }

  /// Every file that `value` may name, of which there is at least one. The caller chooses by content.
  std::vector<Candidate> candidates(const YamlValue& value) const {
    std::vector<Candidate> found;
    for (const fs::path& name : names_) {
      const fs::path path = name.parent_path() / value.text();
      for (const fs::path& version : versions_of(path)) found.push_back({path, version});
    }
    if (!found.empty()) return found;
    throw value.error(formatted("'{}' is missing or is not a file",
                                (names_.front().parent_path() / value.text()).string()));
  }

  /// The model that has the checksums in `parameters`, not yet parsed.
  Part find_part(const YamlValue& parameters) const {
    std::vector<Error> mismatches;
    for (const auto& [path, version] : candidates(parameters["model_path"])) {
      const SharedBytes bytes = map_shared_file(version);
      const Checksums actual = checksums_of(bytes);
      const size_t earlier = mismatches.size();
      for (const auto& [key, sum] : {std::pair{"sha256sum", actual.sha256}, {"md5sum", actual.md5}}) {
        if (strcasecmp(parameters[key].text().c_str(), sum.c_str()) == 0) continue;
        mismatches.push_back(parameters[key].error(
            formatted("the {} is not that of '{}', which is {}", key, version.string(), sum)));
      }
      if (mismatches.size() == earlier) return {path, bytes};
    }
    throw Error{mismatches.front()};
  }

  Part read_part(const YamlValue& parameters) const {
    if (parameters["backend"].text() != "onnx")
      throw parameters["backend"].error("leapp runs only the backend 'onnx'");
    Part part = find_part(parameters);
    const std::string name = formatted("'{}'", part.path.string());
    if (!resembles_description(part.bytes)) {
      part.file = read_program_file(part.bytes, name, part.path);
      if (part.file.kind == FileKind::kModel && part.file.program.regions.size() == 1) return part;
    }
    throw parameters["model_path"].error(name + " is not a model of one region");
  }

  void add_tensors(RegionId id, const YamlValue& model, const char* key,
                   const std::vector<NodeTensor>& tensors, PortNames& names) {
    std::vector<std::string> actual;
    for (const auto& [name, port_id] : tensors) {
      if (port({id, port_id}).pruned) continue;
      actual.push_back(formatted("'{}' {}", name, to_string(port({id, port_id}).type)));
      names[region(id).name + "/" + name] = {id, port_id};
    }
    std::vector<std::string> listed;
    if (const auto list = model.find(key)) {
      for (const YamlValue& tensor : list->items()) listed.push_back(signature_of(tensor));
    }
    if (listed == actual) return;
    throw model.error(
        formatted("the {} are [{}], and the model's are [{}]", key, joined(listed), joined(actual)));
  }

  void add_part(const std::string& key, const YamlValue& model) {
    const RegionId id = parts_.add(read_part(model["parameters"]));
    if (region(id).name != key)
      throw model.error(formatted("the model of '{}' holds the region '{}'", key, region(id).name));
    if (parts_[id].file.program.target.architecture != parts_.front().file.program.target.architecture)
      throw model.error(formatted("'{}' was traced on another kind of GPU than the first model", key));
    const NodeTensors tensors = node_tensors(region(id));
    add_tensors(id, model, "inputs", tensors.inputs, inputs_);
    add_tensors(id, model, "outputs", tensors.outputs, outputs_);
  }

  static PortRef look_up(const PortNames& names, const std::string& name, const YamlValue& place,
                         const char* what) {
    const auto found = names.find(name);
    if (found == names.end()) throw place.error(formatted("'{}' is no model's {}", name, what));
    return found->second;
  }

  void read_flow(const YamlValue& pipeline, std::string_view key) {
    const bool feedback = key == "feedback_flow";
    const std::optional<YamlValue> flow = pipeline.find(key);
    if (!flow) return;
    for (const auto& [source, targets] : flow->members()) {
      for (const YamlValue& target : targets.items()) {
        const Edge edge{look_up(outputs_, source, targets, "output"),
                        look_up(inputs_, target.text(), target, "input")};
        const auto refuse = [&](const char* why) {
          return target.error(formatted("'{}' cannot feed '{}': {}", source, target.text(), why));
        };
        if (!fed_.insert(edge.to).second) throw refuse("something else does");
        feeding_.insert(edge.from);
        if (feedback && edge.from == edge.to) continue;
        if (port(edge.from).role == PortRole::kState || port(edge.to).role == PortRole::kState ||
            edge.from.region == edge.to.region)
          throw refuse("state, and only state, goes from a model back to itself");
        if (port(edge.from).type != port(edge.to).type) throw refuse("their types or shapes differ");
        edges_.push_back(edge);
        // Feedback is read before it is written again.
        earlier_[feedback ? edge.from.region : edge.to.region].insert(feedback ? edge.to.region
                                                                               : edge.from.region);
        if (feedback) carried_.insert(edge.to);
      }
    }
  }

  void read_outputs(const YamlValue& pipeline) {
    for (const Edge& edge : edges_) port(edge.from).origin = PortOrigin::kInternal;
    const std::optional<YamlValue> outputs = pipeline.find("outputs");
    if (!outputs) return;
    for (const auto& [model, names] : outputs->members()) {
      for (const YamlValue& name : names.items()) {
        Port& listed = port(look_up(outputs_, formatted("{}/{}", model, name.text()), name, "output"));
        if (listed.role == PortRole::kOutput) listed.origin = PortOrigin::kDeclared;
      }
    }
  }

  /// A port is the caller's unless it is `in_flow`, so a list cannot hide one.
  static void check_callers_ports(const YamlValue& pipeline, std::string_view key, const PortNames& ports,
                                  std::set<PortRef> in_flow) {
    const std::optional<YamlValue> listed = pipeline.find(key);
    if (!listed) return;
    const char* noun = key == "inputs" ? "input" : "output";
    for (const auto& [model, names] : listed->members()) {
      for (const YamlValue& name : names.items())
        in_flow.insert(look_up(ports, formatted("{}/{}", model, name.text()), name, noun));
    }
    for (const auto& [name, port] : ports) {
      if (!in_flow.contains(port))
        throw listed->error(formatted("the {} '{}' is neither listed nor in a flow", noun, name));
    }
  }

  Blob& initial(PortRef ref) { return region(ref.region).buffers[port(ref).buffer].initial; }

  bool is_carried(PortRef ref) { return port(ref).role == PortRole::kState || carried_.contains(ref); }

  /// Other keys are allowed, but one that names a file of tensors is a misspelt or misplaced
  /// `initial_values`.
  static void refuse_stray_values(const YamlValue& mapping) {
    for (const auto& [key, value] : mapping.members()) {
      if (!value.is_text() || !value.text().ends_with(".safetensors")) continue;
      throw value.error(
          formatted("'{}' names a file of tensors, but only 'initial_values' under 'pipeline' is read", key));
    }
  }

  Safetensors find_initial_values(const YamlValue& entry) const {
    const std::optional<YamlValue> ours = information(kModelHashKey);
    const std::vector<Candidate> files = candidates(entry);
    for (const Candidate& candidate : files) {
      Safetensors file = read_safetensors(private_copy(map_shared_file(candidate.version)),
                                          formatted("'{}'", candidate.version.string()));
      const std::optional<Digest> theirs = model_hash_of(file);
      if (!theirs || !ours || to_hex(*theirs) == ours->text()) return file;
    }
    throw entry.error(
        formatted("'{}' holds the initial values of another export", files.front().path.string()));
  }

  /// What the description lacks starts from the value in its model, which is the traced value.
  void read_initial_values(const YamlValue& pipeline) {
    const std::optional<YamlValue> entry = pipeline.find("initial_values");
    const Safetensors file = entry ? find_initial_values(*entry) : Safetensors{};
    for (const auto& [key, tensor] : file.tensors) {
      const auto found = inputs_.find(key);
      if (found == inputs_.end() || !is_carried(found->second))
        throw entry->error(
            formatted("'{}' has a value for '{}', which no feedback feeds", entry->text(), key));
      const TensorType& type = port(found->second).type;
      if (tensor.type != type)
        throw entry->error(formatted("in '{}', '{}' is {}, and the port is {}", entry->text(), key,
                                     to_string(tensor.type), to_string(type)));
      initial(found->second) = tensor.data;
    }
    std::vector<std::string> lacking;
    for (const auto& [key, ref] : inputs_) {
      if (fed_.contains(ref) && !is_carried(ref)) initial(ref) = {};
      if (is_carried(ref) && !file.tensors.contains(key)) lacking.push_back(formatted("'{}'", key));
    }
    if (lacking.empty()) return;
    if (!entry) {
      refuse_stray_values(document_.root());
      refuse_stray_values(pipeline);
    }
    log(LogLevel::kWarning,
        formatted(
            "{} gives no initial value for {}: leapp takes the values in the models, but NVIDIA's LEAPP "
            "takes zeros",
            name_, joined(lacking)));
  }

  /// That of the export, wherever the edges allow it.
  std::vector<RegionId> order(const YamlValue& pipeline) {
    std::vector<RegionId> order;
    std::set<RegionId> placed;
    const std::vector<RegionId> all = parts_.ids();
    while (order.size() < all.size()) {
      const auto next = std::ranges::find_if(all, [&](RegionId id) {
        return !placed.contains(id) && std::ranges::includes(placed, earlier_[id]);
      });
      if (next == all.end())
        throw pipeline.error(
            "no order of the models has all data_flow go forwards and all feedback_flow backwards");
      placed.insert(order.emplace_back(*next));
    }
    return order;
  }

  ProgramFile assemble(const std::vector<RegionId>& order) {
    ProgramFile result{.kind = FileKind::kPipeline};
    Table<RegionId, RegionId> positions(order.size());
    for (const RegionId id : order) {
      Part& part = parts_[id];
      positions[id] = static_cast<RegionId>(result.models.size());
      result.models.push_back({part.path, *part.file.model_hash, part.bytes});
      result.sizes.external_bytes += part.file.sizes.total_bytes;
      result.sizes.index_bytes += part.file.sizes.index_bytes;
      append_region(result.program, std::move(part.file.program));
    }
    for (const auto& [from, to] : edges_)
      result.program.edges.push_back({{positions[from.region], from.port}, {positions[to.region], to.port}});
    check_program(result.program, name_);
    return result;
  }

  const std::string& name_;
  std::vector<fs::path> names_;  ///< of the description, through its symbolic links
  YamlDocument document_;
  Table<RegionId, Part> parts_;
  PortNames inputs_;
  PortNames outputs_;
  std::vector<Edge> edges_;
  std::set<PortRef> fed_;
  std::set<PortRef> feeding_;
  std::set<PortRef> carried_;                       ///< the inputs among those that feedback feeds
  std::map<RegionId, std::set<RegionId>> earlier_;  ///< what must run before each
};

}  // namespace

bool resembles_description(const SharedBytes& file) {
  constexpr size_t kSampleBytes = size_t{1} << 20;
  Bytes buffer;
  std::string sample{text_of(read_start(file, kSampleBytes, buffer))};
  if (sample.starts_with("\xFF\xFE") || sample.starts_with("\xFE\xFF")) std::erase(sample, '\0');  // UTF-16
  const auto is_binary = [](unsigned char next) { return next < '\t'; };
  const size_t key = std::min(sample.find("models"), sample.find("pipeline"));
  return key != std::string::npos && std::ranges::none_of(sample.substr(0, key), is_binary);
}

ProgramFile read_description(const SharedBytes& file, const std::string& name,
                             const std::optional<fs::path>& path) {
  Bytes buffer;
  // One byte beyond the limit is enough for the parser to refuse the file.
  if (path) return DescriptionReader{read_start(file, kMaxYamlBytes + 1, buffer), name, *path}.read();
  throw Error{{.summary = "cannot read " + name,
               .cause = "it describes a pipeline, and has no folder in which to find the models",
               .remedy = "open it by its path"}};
}

}  // namespace leapp
