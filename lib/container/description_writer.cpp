#include <md5.h>
#include <sha2.h>

#include <array>
#include <map>
#include <nlohmann/json.hpp>

#include "base/shared_file.h"
#include "base/text.h"
#include "container/description.h"
#include "container/runtime_metadata.h"
#include "container/yaml.h"
#include "program/names.h"
#include "program/pipeline.h"

namespace leapp {
namespace {

using Node = YamlWriter::Node;
using Layout = YamlWriter::Layout;

using Json = nlohmann::ordered_json;

constexpr std::string_view kConfigVersion = "1.4";

/// `text` is empty or a JSON object. It comes from a file, so its depth is limited too.
Json parse_attributes(const std::string& text, const std::string& owner) {
  constexpr int kDeepest = 32;
  if (text.empty()) return Json::object();
  bool too_deep = false;
  const auto keep = [&](int depth, Json::parse_event_t, const Json&) {
    too_deep = too_deep || depth > kDeepest;
    return !too_deep;
  };
  Json attributes = Json::parse(text, keep, false);
  if (attributes.is_object() && !too_deep) return attributes;
  throw Error{
      {.summary = "cannot write the description",
       .cause = formatted("the attributes of {} are not a JSON object of at most {} levels", owner, kDeepest),
       .remedy = "give it plainer values in `extra`, and trace the script again"}};
}

/// YAML 1.1, which PyYAML reads, takes a number with an exponent for text unless it has a point.
std::string spell_scalar(const Json& value) {
  std::string text = value.dump();
  const size_t exponent = text.find('e');
  if (value.is_number_float() && exponent != std::string::npos && text.find('.') == std::string::npos)
    text.insert(exponent, ".0");
  return text;
}

class Describer {
 public:
  explicit Describer(const Program& program) : program_(program) {
    for (const RegionId id : program.regions.ids()) {
      const Region& region = program.regions[id];
      NodeTensors& tensors = tensors_.emplace_back(node_tensors(region));
      for (auto* list : {&tensors.inputs, &tensors.outputs})
        std::erase_if(*list, [&](const NodeTensor& tensor) { return region.ports[tensor.port].pruned; });
      for (const auto& [name, port] : tensors.inputs) targets_[{id, port}] = region.name + "/" + name;
    }
  }

  std::string describe(const DescribedFiles& files) && {
    const Node models = yaml_.mapping();
    for (const RegionId id : program_.regions.ids())
      yaml_.set(models, program_.regions[id].name, model(id, files.models[id]));
    const Node pipeline = yaml_.mapping();
    yaml_.set(pipeline, "data_flow", flow(false));
    yaml_.set(pipeline, "feedback_flow", flow(true));
    yaml_.set(pipeline, "inputs", callers_ports(PortRole::kInput));
    yaml_.set(pipeline, "outputs", callers_ports(PortRole::kOutput));
    if (!files.initial_values.empty())
      yaml_.set(pipeline, "initial_values", yaml_.text(files.initial_values));
    const Json configs =
        parse_attributes(program_.regions.front().script_configs.value_or(""), "the pipeline");
    if (!configs.empty()) yaml_.set(pipeline, "configs", node_of(configs));
    const Node system = yaml_.mapping();
    yaml_.set(system, "leapp config version", yaml_.text(kConfigVersion));
    yaml_.set(system, kModelHashKey, yaml_.text(to_hex(files.model_hash)));
    std::vector<std::string> order;
    for (const Region& region : program_.regions) order.push_back(region.name);
    yaml_.set(system, kModelOrderKey, yaml_.list_of_text(order));
    yaml_.set(Node::kRoot, "models", models);
    yaml_.set(Node::kRoot, "pipeline", pipeline);
    yaml_.set(Node::kRoot, "system information", system);
    return std::move(yaml_).finish();
  }

 private:
  Node node_of(const Json& value) {
    if (value.is_string()) return yaml_.text(value.get_ref<const std::string&>());
    if (value.is_object()) {
      const Node mapping = yaml_.mapping(Layout::kInline);
      for (const auto& [key, member] : value.items()) yaml_.set(mapping, key, node_of(member));
      return mapping;
    }
    if (!value.is_array()) return yaml_.literal(spell_scalar(value));
    std::vector<Node> items;
    items.reserve(value.size());
    for (const Json& item : value) items.push_back(node_of(item));
    return yaml_.list(items);
  }

  Node tensor(const std::string& name, const Port& port) {
    std::vector<Node> shape;
    shape.reserve(port.type.shape.size());
    for (const int64_t extent : port.type.shape) shape.push_back(yaml_.literal(std::to_string(extent)));
    const Node tensor = yaml_.mapping(Layout::kInline);
    yaml_.set(tensor, "name", yaml_.text(name));
    yaml_.set(tensor, "dtype", yaml_.text(name_of(port.type.dtype)));
    yaml_.set(tensor, "shape", yaml_.list(shape));
    yaml_.set(tensor, "type", yaml_.text("tensor"));
    Json meaning = Json::object();
    if (!port.meaning.kind.empty()) meaning["kind"] = port.meaning.kind;
    for (const std::vector<std::string>& names : port.meaning.element_names) {
      // The list is read from the last axis backwards, and Isaac ROS Deploy rejects a leading null.
      if (names.empty() && !meaning.contains("element_names")) continue;
      meaning["element_names"].push_back(names.empty() ? Json{} : Json(names));
    }
    meaning.update(parse_attributes(port.meaning.attributes, formatted("the port '{}'", port.name)));
    for (const char* key : {"name", "dtype", "shape", "type"}) meaning.erase(key);
    for (const auto& [key, value] : meaning.items()) yaml_.set(tensor, key, node_of(value));
    return tensor;
  }

  Node model(RegionId id, const DescribedFiles::Model& file) {
    const auto listed = [&](const std::vector<NodeTensor>& tensors) {
      std::vector<Node> items;
      items.reserve(tensors.size());
      for (const auto& [name, port] : tensors) items.push_back(tensor(name, port_at(program_, {id, port})));
      return yaml_.list(items, Layout::kBlock);
    };
    const Node parameters = yaml_.mapping();
    yaml_.set(parameters, "backend", yaml_.text("onnx"));
    yaml_.set(parameters, "model_path", yaml_.text(file.path));
    yaml_.set(parameters, "md5sum", yaml_.text(file.checksums.md5));
    yaml_.set(parameters, "sha256sum", yaml_.text(file.checksums.sha256));
    const Node model = yaml_.mapping();
    yaml_.set(model, "inputs", listed(tensors_[id].inputs));
    yaml_.set(model, "outputs", listed(tensors_[id].outputs));
    yaml_.set(model, "parameters", parameters);
    return model;
  }

  /// State is feedback from a model to itself.
  Node flow(bool feedback) {
    const Node flow = yaml_.mapping();
    for (const RegionId id : program_.regions.ids()) {
      for (const auto& [name, port] : tensors_[id].outputs) {
        const PortRef from{id, port};
        std::vector<std::string> targets;
        if (feedback && is_carried(program_, from)) targets.push_back(targets_.at(from));
        for (const Edge& edge : program_.edges) {
          if (edge.from == from && is_feedback(edge) == feedback) targets.push_back(targets_.at(edge.to));
        }
        if (!targets.empty())
          yaml_.set(flow, program_.regions[id].name + "/" + name, yaml_.list_of_text(targets));
      }
    }
    return flow;
  }

  Node callers_ports(PortRole role) {
    const Node ports = yaml_.mapping();
    for (const RegionId id : program_.regions.ids()) {
      std::vector<std::string> names;
      for (const auto& [name, port] : role == PortRole::kInput ? tensors_[id].inputs : tensors_[id].outputs) {
        const PortRef ref{id, port};
        if (port_at(program_, ref).role == role && edge_into(program_, ref) == nullptr &&
            !is_internal(program_, ref))
          names.push_back(name);
      }
      if (!names.empty()) yaml_.set(ports, program_.regions[id].name, yaml_.list_of_text(names));
    }
    return ports;
  }

  const Program& program_;
  Table<RegionId, NodeTensors> tensors_;  ///< without the pruned ones
  std::map<PortRef, std::string> targets_;
  YamlWriter yaml_;
};

}  // namespace

Checksums checksums_of(const SharedBytes& file) {
  MD5_CTX md5_state{};
  SHA2_CTX sha256_state{};
  MD5Init(&md5_state);
  SHA256Init(&sha256_state);
  stream_file(file, [&](ByteSpan piece) {
    const auto* bytes = reinterpret_cast<const uint8_t*>(piece.data());
    MD5Update(&md5_state, bytes, piece.size());
    SHA256Update(&sha256_state, bytes, piece.size());
  });
  std::array<char, MD5_DIGEST_STRING_LENGTH> md5{};
  std::array<char, SHA256_DIGEST_STRING_LENGTH> sha256{};
  return {MD5End(&md5_state, md5.data()), SHA256End(&sha256_state, sha256.data())};
}

std::string describe_pipeline(const Program& program, const DescribedFiles& files) {
  return Describer{program}.describe(files);
}

}  // namespace leapp
