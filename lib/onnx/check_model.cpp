#include "onnx/check_model.h"

#include <onnx/checker.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "container/bundle_checksum.h"
#include "container/model_nodes.h"
#include "container/model_values.h"
#include "onnx/graph.h"
#include "onnx/model_bytes.h"
#include "onnx/write_model.h"

namespace leapp {
namespace fs = std::filesystem;
namespace {

Error invalid(const std::string& name, std::string cause) {
  return Error{{.summary = name + " is not a valid model",
                .cause = std::move(cause),
                .remedy = "export it again with leapp export-onnx"}};
}

void run_checker(onnx::ModelProto model, const std::string& name) {
  // Each bundle's bytes have given way to their count, which check_bundle_tensor compares with its shape.
  for (onnx::TensorProto& tensor : *model.mutable_graph()->mutable_initializer()) {
    if (tensor.has_raw_data() && tensor.dims_size() == 1) tensor.set_dims(0, std::ssize(tensor.raw_data()));
    // The reader has found the external data already, and looks in more places than the checker does.
    if (tensor.data_location() != onnx::TensorProto::EXTERNAL || tensor.has_raw_data()) continue;
    tensor.clear_data_location();
    tensor.clear_external_data();
    tensor.add_dims(0);
  }
  // The checker refuses an IR version that is newer than itself, though later ones only add to the format.
  model.set_ir_version(std::min<int64_t>(model.ir_version(), onnx::IR_VERSION));
  try {
    onnx::checker::check_model(model);
  } catch (const std::runtime_error& error) {
    const std::string_view message = error.what();
    throw invalid(name, formatted("the ONNX checker says: {}", message.substr(0, message.find('\n'))));
  }
}

/// "'obs' float32[1,45]", from only what must agree: tools add doc strings and denotations.
template <typename Values>
std::string signature(const Values& values) {
  std::vector<std::string> parts;
  for (const onnx::ValueInfoProto& value : values) {
    const onnx::TypeProto::Tensor& tensor = value.type().tensor_type();
    const std::optional<Dtype> dtype = dtype_of_code(tensor.elem_type());
    Shape shape;
    for (const auto& extent : tensor.shape().dim())
      shape.push_back(extent.has_dim_value() ? extent.dim_value() : -1);
    parts.push_back(
        formatted("'{}' {}", value.name(), dtype ? to_string({*dtype, shape}) : "of another type"));
  }
  return parts.empty() ? "none" : joined(parts);
}

template <typename Values>
void check_values(const Values& found, const Values& expected, std::string_view what,
                  const std::string& name) {
  if (signature(found) == signature(expected)) return;
  throw invalid(name, formatted("its graph's {} are {}, and its bundles have {}", what, signature(found),
                                signature(expected)));
}

void check_node(const onnx::NodeProto& found, const onnx::NodeProto& expected, const std::string& name) {
  if (!std::ranges::equal(found.input(), expected.input()) ||
      !std::ranges::equal(found.output(), expected.output())) {
    throw invalid(name, formatted("node '{}' is not connected to its ports in their order", expected.name()));
  }
  if (found.attribute_size() != 1 || found.attribute(0).name() != kMetadataAttribute ||
      without_bundle_checksum(found.attribute(0).s()) != expected.attribute(0).s()) {
    throw invalid(
        name, formatted("the runtime_metadata of node '{}' does not describe its bundle", expected.name()));
  }
}

std::string pairs_of(const onnx::ModelProto& model) {
  const auto& properties = model.metadata_props();
  const auto found =
      std::ranges::find_if(properties, [](const auto& each) { return each.key() == kPairsProperty; });
  return found != properties.end() ? found->value() : "";
}

/// ONNX 1.12's checker does not compare a tensor's shape with its data, but hosts do.
void check_bundle_tensor(const onnx::TensorProto& tensor, const std::string& name) {
  bool agrees = tensor.data_type() == onnx::TensorProto::UINT8 && tensor.dims_size() == 1;
  if (agrees && tensor.has_raw_data()) agrees = tensor.raw_data() == std::to_string(tensor.dims(0));
  for (const onnx::StringStringEntryProto& entry : tensor.external_data()) {
    if (agrees && entry.key() == "length") agrees = entry.value() == std::to_string(tensor.dims(0));
  }
  if (!agrees) throw invalid(name, "a bundle is not a uint8 vector of its own length");
}

}  // namespace

void check_model(const fs::path& path, const Program& program) {
  check_model(map_file(path), formatted("'{}'", path.string()), program);
}

void check_model(const SharedBytes& model, const std::string& name, const Program& program) {
  onnx::ModelProto found;
  if (model.bytes.size() > kMaxModelBytes ||
      !found.ParseFromString(with_sizes_for_bundles(model.bytes, name))) {
    throw invalid(name, "protobuf cannot parse it");
  }
  run_checker(found, name);
  const onnx::ModelProto expected = describe_model(program);
  const onnx::GraphProto& graph = found.graph();
  check_values(graph.input(), expected.graph().input(), "inputs", name);
  check_values(graph.output(), expected.graph().output(), "outputs", name);
  if (!program.edges.empty() && pairs_of(found) != pairs_of(expected))
    throw invalid(name, formatted("its property '{}' does not list its state and feedback", kPairsProperty));
  if (graph.node_size() != expected.graph().node_size() || graph.initializer_size() != graph.node_size()) {
    throw invalid(name, "it does not have one node and one initializer for each region");
  }
  for (int index = 0; index < graph.node_size(); ++index) {
    check_node(graph.node(index), expected.graph().node(index), name);
    check_bundle_tensor(graph.initializer(index), name);
  }
}

}  // namespace leapp
