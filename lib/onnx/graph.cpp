#include "onnx/graph.h"

#include "container/model_nodes.h"
#include "container/model_values.h"
#include "container/runtime_metadata.h"
#include "program/names.h"

namespace leapp {
namespace {

/// The newest that ONNX 1.12's checker takes, and one that every supported ONNX Runtime loads.
constexpr int64_t kIrVersion = 8;

/// No standard operator is used, but tools expect the default domain to be imported.
constexpr int64_t kStandardOpset = 17;

void import_opset(onnx::ModelProto& model, std::string_view domain, int64_t version) {
  onnx::OperatorSetIdProto& opset = *model.add_opset_import();
  opset.set_domain(std::string{domain});
  opset.set_version(version);
}

void describe_value(onnx::ValueInfoProto& value, const std::string& name, const TensorType& type) {
  value.set_name(name);
  onnx::TypeProto::Tensor& tensor = *value.mutable_type()->mutable_tensor_type();
  tensor.set_elem_type(static_cast<int32_t>(type.dtype));
  onnx::TensorShapeProto& shape = *tensor.mutable_shape();  // present, though empty, for a scalar
  for (const int64_t extent : type.shape) shape.add_dim()->set_dim_value(extent);
}

void add_node(onnx::GraphProto& graph, const Region& region, const NodeValues& values) {
  onnx::NodeProto& node = *graph.add_node();
  node.set_name(region.name);
  node.set_domain(std::string{kNodeDomain});
  node.set_op_type(std::string{kNodeType});
  onnx::AttributeProto& metadata = *node.add_attribute();
  metadata.set_name(std::string{kMetadataAttribute});
  metadata.set_type(onnx::AttributeProto::STRING);
  metadata.set_s(runtime_metadata(region));

  for (const std::string& name : values.inputs) node.add_input(name);
  for (const std::string& name : values.outputs) node.add_output(name);
  // It is no graph input: hosts would then let callers override it, and would not hand it to the operator as
  // a constant.
  node.add_input(values.bundle);
}

}  // namespace

onnx::ModelProto describe_model(const Program& program) {
  onnx::ModelProto model;
  model.set_ir_version(kIrVersion);
  model.set_producer_name("leapp");
  model.set_producer_version(LEAPP_PRODUCER_VERSION);
  import_opset(model, "", kStandardOpset);
  import_opset(model, kNodeDomain, 1);
  const bool several = program.regions.size() > 1;
  onnx::GraphProto& graph = *model.mutable_graph();
  graph.set_name(several ? "pipeline" : program.regions.front().name);
  const ModelValues values = model_values(program);
  for (const RegionId id : program.regions.ids()) add_node(graph, program.regions[id], values.nodes[id]);
  for (const auto& [name, port] : values.inputs)
    describe_value(*graph.add_input(), name, port_at(program, port).type);
  for (const auto& [name, port] : values.outputs)
    describe_value(*graph.add_output(), name, port_at(program, port).type);
  // Hosts infer no types for this operator.
  for (const auto& [name, port] : values.internal)
    describe_value(*graph.add_value_info(), name, port_at(program, port).type);
  if (several) {
    onnx::StringStringEntryProto& pairs = *model.add_metadata_props();
    pairs.set_key(std::string{kPairsProperty});
    pairs.set_value(pairs_property(values));
  }
  return model;
}

}  // namespace leapp
