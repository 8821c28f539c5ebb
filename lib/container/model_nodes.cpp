#include "container/model_nodes.h"

#include <algorithm>
#include <charconv>
#include <map>
#include <nlohmann/json.hpp>

#include "base/shared_file.h"
#include "base/text.h"
#include "container/bundle_checksum.h"
#include "container/external_data.h"
#include "container/frame.h"
#include "container/model_outline.h"
#include "container/model_values.h"
#include "container/wire.h"
#include "program/check.h"

namespace leapp {
namespace fs = std::filesystem;
namespace {

using Json = nlohmann::json;
using Names = std::vector<std::string>;

// Field numbers and values from onnx.proto.
constexpr uint64_t kModelProperties = 14;
constexpr uint64_t kGraphNode = 1;
constexpr uint64_t kGraphInput = 11;
constexpr uint64_t kGraphOutput = 12;
constexpr uint64_t kNodeInput = 1;
constexpr uint64_t kNodeOutput = 2;
constexpr uint64_t kNodeName = 3;
constexpr uint64_t kNodeOpType = 4;
constexpr uint64_t kNodeAttribute = 5;
constexpr uint64_t kNodeDomainField = 7;
constexpr uint64_t kAttributeString = 4;
constexpr uint64_t kName = 1;  // of an attribute, an entry, or a graph's input or output
constexpr uint64_t kEntryValue = 2;
constexpr uint64_t kLocationExternal = 1;

/// Text from the file, fit for a message.
std::string shown(std::string_view text) {
  return text.size() <= kMaxNameBytes && is_utf8(text) ? std::string{text} : "?";
}

class ModelReader {
 public:
  ModelReader(const SharedBytes& model, const std::string& name, const std::optional<fs::path>& path)
      : model_(model), name_(name), outline_(outline_of(model, name)) {
    if (path) external_data_.emplace(*path);
  }

  ModelLayout read_layout() {
    const ByteSpan graph = last(outline_, kModelGraph).bytes;
    if (graph.empty()) throw damage("it is cut short, or is not an ONNX model: it has no graph");
    const std::vector<ByteSpan> runners = find_runners(graph);
    std::map<std::string_view, ByteSpan> tensors;
    for (const ByteSpan node : runners) tensors[text(node, kNodeInput)] = {};
    for (WireReader reader{graph, name_}; const auto field = reader.next();) {
      if (field->number != kGraphInitializer) continue;
      const auto wanted = tensors.find(text(field->bytes, kTensorName));
      if (wanted != tensors.end()) wanted->second = field->bytes;
    }
    std::vector<ModelNode> nodes;
    nodes.reserve(runners.size());
    for (const ByteSpan node : runners) nodes.push_back(read_node(node, tensors[text(node, kNodeInput)]));
    return {std::move(nodes), names(graph, kGraphInput, kName), names(graph, kGraphOutput, kName)};
  }

  /// Throws Json::exception if a name is not UTF-8, or if JSON within the model is malformed.
  ModelGraph read_graph() {
    auto [nodes, inputs, outputs] = read_layout();
    const ByteSpan graph = last(outline_, kModelGraph).bytes;
    Names given = inputs;
    Json described;
    Json state = Json::array();
    for (const ByteSpan message : find_runners(graph)) {
      const Json node = describe_node(message, nodes[described.size()]);
      for (const Json& input : node["inputs"]) required_value(input, given);
      given.insert(given.end(), node["outputs"].begin(), node["outputs"].end());
      state.insert(state.end(), node["state"].begin(), node["state"].end());
      described.push_back(node);
    }
    for (const std::string& output : outputs) required_value(output, given);
    // Only a model with several nodes lists its pairs, and that list includes the feedback between them.
    if (const auto listed = entry(outline_, kModelProperties, kPairsProperty)) state = Json::parse(*listed);
    Json pairs = Json::array();
    for (const Json& pair : state) {
      pairs.push_back({{"input", required_value(pair.at("input"), inputs)},
                       {"output", required_value(pair.at("output"), outputs)}});
    }
    for (ModelNode& node : nodes) node.bundle = private_copy(node.bundle);
    return {std::move(nodes),
            Json{{"inputs", inputs}, {"outputs", outputs}, {"state", pairs}, {"nodes", described}}.dump()};
  }

 private:
  Error damage(std::string cause) const { return Error{damaged_file(name_, std::move(cause))}; }

  Error refusal(std::string cause, std::string remedy) const {
    return Error{{.summary = "cannot read " + name_, .cause = std::move(cause), .remedy = std::move(remedy)}};
  }

  /// The last field of that number, which is the one that counts; an empty one if there is none.
  WireField last(ByteSpan message, uint64_t number) const {
    WireField found;
    for (WireReader reader{message, name_}; const auto field = reader.next();) {
      if (field->number == number) found = *field;
    }
    return found;
  }

  std::string_view text(ByteSpan message, uint64_t number) const {
    return text_of(last(message, number).bytes);
  }

  /// Looks `key` up in a repeated field of messages that each hold a key and a value.
  std::optional<std::string_view> entry(ByteSpan message, uint64_t list, std::string_view key,
                                        uint64_t value_field = kEntryValue) const {
    for (WireReader reader{message, name_}; const auto field = reader.next();) {
      if (field->number == list && text(field->bytes, kName) == key) return text(field->bytes, value_field);
    }
    return std::nullopt;
  }

  /// The strings of a repeated field or, with `name_field`, the names of the messages in a repeated field.
  Names names(ByteSpan message, uint64_t list, std::optional<uint64_t> name_field = {}) const {
    Names found;
    for (WireReader reader{message, name_}; const auto field = reader.next();) {
      if (field->number != list) continue;
      found.emplace_back(name_field ? text(field->bytes, *name_field) : text_of(field->bytes));
    }
    return found;
  }

  std::string required_value(std::string value, const Names& given) const {
    if (std::ranges::find(given, value) != given.end()) return value;
    throw damage(formatted("it uses the value '{}', which nothing gives", shown(value)));
  }

  Json describe_node(ByteSpan node, const ModelNode& found) const {
    if (found.bundle.bytes.empty()) throw damage("a node's bundle is empty");
    const Json metadata = Json::parse(found.runtime_metadata);
    const Json input_of = values_by_port(metadata.at("inputs"), found.inputs);
    const Json output_of = values_by_port(metadata.at("outputs"), found.outputs);
    Json state = Json::array();
    for (const Json& pair : metadata.at("state")) {
      state.push_back({{"input", input_of.at(pair.at("input").get<std::string>())},
                       {"output", output_of.at(pair.at("output").get<std::string>())}});
    }
    // The checksum has been verified. Without it, a host such as PyTorch can still load other weights.
    return {{"name", text(node, kNodeName)},
            {"inputs", found.inputs},
            {"outputs", found.outputs},
            {"state", state},
            {"runtime_metadata", without_bundle_checksum(found.runtime_metadata)}};
  }

  /// Maps the name of each port to the node's value at the same position. A pruned output has no value.
  Json values_by_port(const Json& ports, const Names& values) const {
    Names kept;
    for (const Json& port : ports) {
      if (port.value("mask", true)) kept.push_back(port.at("name"));
    }
    if (kept.size() != values.size())
      throw damage("a node's runtime_metadata does not describe its inputs and outputs");
    Json result;
    for (size_t index = 0; index < kept.size(); ++index) result[kept[index]] = values[index];
    return result;
  }

  std::vector<ByteSpan> find_runners(ByteSpan graph) const {
    std::vector<ByteSpan> runners;
    std::optional<std::string_view> other;
    for (WireReader reader{graph, name_}; const auto field = reader.next();) {
      if (field->number != kGraphNode) continue;
      const std::string_view type = text(field->bytes, kNodeOpType);
      if (type == kNodeType && text(field->bytes, kNodeDomainField) == kNodeDomain) {
        runners.push_back(field->bytes);
      } else {
        other = type;
      }
      if (runners.size() > kMaxRegions) throw damage(formatted("it has more than {} nodes", kMaxRegions));
    }
    if (runners.empty()) {
      throw refusal(formatted("it is an ONNX model with no {}::{} node", kNodeDomain, kNodeType),
                    "give a model that leapp export-onnx wrote");
    }
    if (other) {
      throw refusal(formatted("it also has a node of type '{}', and leapp runs only its own", shown(*other)),
                    "give the model as leapp export-onnx wrote it");
    }
    return runners;
  }

  ModelNode read_node(ByteSpan message, ByteSpan tensor) {
    const auto metadata = entry(message, kNodeAttribute, kMetadataAttribute, kAttributeString);
    ModelNode node{.runtime_metadata = std::string{metadata.value_or("")},
                   .external = last(tensor, kTensorDataLocation).integer == kLocationExternal,
                   .inputs = names(message, kNodeInput),
                   .outputs = names(message, kNodeOutput)};
    if (!node.inputs.empty()) node.inputs.pop_back();  // the bundle
    if (node.external) {
      find_external_bundle(tensor, node);
    } else {
      node.bundle = referenced_data(model_, last(tensor, kTensorRawData).bytes);
      if (node.bundle.bytes.empty())
        throw damage("a node's last input is not an initializer that holds a bundle as raw data");
    }
    require_named_bundle(node.runtime_metadata, node.bundle, name_);
    return node;
  }

  uint64_t external_number(ByteSpan tensor, std::string_view key, uint64_t otherwise) const {
    const auto digits = entry(tensor, kTensorExternalData, key);
    if (!digits) return otherwise;
    uint64_t value = 0;
    const auto [end, error] = std::from_chars(digits->data(), digits->data() + digits->size(), value);
    if (error != std::errc{} || end != digits->data() + digits->size()) {
      throw damage(formatted("the {} of its external data is not a number", key));
    }
    return value;
  }

  fs::path checked_location(std::string_view location) const {
    fs::path relative{location};
    if (relative.empty() || relative.is_absolute() || location.find('\0') != std::string_view::npos ||
        std::ranges::count(relative, fs::path{".."}) > 0) {
      throw refusal(formatted("its external data, '{}', is not within its folder", shown(location)),
                    "export the model again, and keep its data file beside it");
    }
    if (!external_data_) {
      throw refusal(
          formatted("it keeps its bundle in '{}', and has no folder to find that in", shown(location)),
          "open the model by its path");
    }
    return relative;
  }

  void find_external_bundle(ByteSpan tensor, ModelNode& node) {
    const std::string_view location = entry(tensor, kTensorExternalData, "location").value_or("");
    const uint64_t offset = external_number(tensor, "offset", 0);
    node.location = checked_location(location);
    node.data_file =
        external_data_->find(node.location, offset, named_bundle_checksum(node.runtime_metadata));
    const fs::path& path = node.data_file;
    std::error_code error;
    // Only a regular file has a size, so `error` also says why a folder or a pipe is refused.
    if (fs::file_size(path, error) == static_cast<uintmax_t>(-1)) {
      throw refusal(formatted("its external data, '{}', is missing or is not a file: '{}': {}",
                              shown(location), shown(path.string()), error.message()),
                    "copy the data file along with the model, under that name");
    }
    const SharedBytes& file = external_data_->open(path);
    const uint64_t length = external_number(tensor, "length", file.bytes.size() - offset);
    if (!fits(offset, length, file.bytes.size())) {
      throw damage(formatted("its external data, '{}', is cut short or is another model's: it has {} bytes",
                             shown(location), file.bytes.size()));
    }
    node.bundle = {file.bytes.subspan(offset, length), file.owner};
  }

  const SharedBytes& model_;
  const std::string& name_;
  Bytes outline_;
  std::optional<ExternalData> external_data_;
};

}  // namespace

ModelLayout read_model_layout(const SharedBytes& model, const std::string& name,
                              const std::optional<fs::path>& path) {
  return ModelReader{model, name, path}.read_layout();
}

ModelGraph read_model_graph(const fs::path& path) {
  const std::string name = formatted("'{}'", path.string());
  try {
    return ModelReader{map_shared_file(path), name, path}.read_graph();
  } catch (const Json::exception&) {
    throw Error{damaged_file(name, "it is damaged, or is not an ONNX model")};
  }
}

}  // namespace leapp
