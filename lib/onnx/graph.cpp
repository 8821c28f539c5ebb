#include "onnx/graph.h"

#include <set>

#include "container/model_nodes.h"
#include "container/runtime_metadata.h"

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

void add_node(onnx::GraphProto& graph, const Region& region, const std::string& prefix,
              std::set<std::string>& taken) {
  onnx::NodeProto& node = *graph.add_node();
  node.set_name(region.name);
  node.set_domain(std::string{kNodeDomain});
  node.set_op_type(std::string{kNodeType});
  onnx::AttributeProto& metadata = *node.add_attribute();
  metadata.set_name(std::string{kMetadataAttribute});
  metadata.set_type(onnx::AttributeProto::STRING);
  metadata.set_s(runtime_metadata(region));

  const HostTensors tensors = host_tensors(region);
  for (const auto& [name, port] : tensors.inputs) {
    if (region.ports[port].pruned) continue;
    node.add_input(claim_name(prefix + name, taken));
    describe_value(*graph.add_input(), *node.input().rbegin(), region.ports[port].type);
  }
  for (const auto& [name, port] : tensors.outputs) {
    if (region.ports[port].pruned) continue;
    node.add_output(claim_name(prefix + name, taken));
    describe_value(*graph.add_output(), *node.output().rbegin(), region.ports[port].type);
  }
  // Named last, so that a port called `bundle` keeps its name. It is no graph input: hosts would then let
  // callers override it, and would not hand it to the operator as a constant.
  node.add_input(claim_name(prefix + "bundle", taken));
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
  model.mutable_graph()->set_name(several ? "pipeline" : program.regions.front().name);
  std::set<std::string> taken;
  for (const Region& region : program.regions) {
    add_node(*model.mutable_graph(), region, several ? region.name + "/" : "", taken);
  }
  return model;
}

}  // namespace leapp
