#include "container/runtime_metadata.h"

#include <map>
#include <nlohmann/json.hpp>
#include <set>

namespace leapp {
namespace {

using Json = nlohmann::json;

constexpr int kSchemaVersion = 1;

Json describe_tensor(const std::string& name, const TensorType& type, size_t logical_index) {
  return {{"name", name},
          {"logical_index", logical_index},
          {"dtype", name_of(type.dtype)},
          {"shape", type.shape},
          {"num_bytes", type.size_bytes()}};
}

}  // namespace

NodeTensors node_tensors(const Region& region) {
  // Inputs and outputs keep their names, so the state `h` gives way to an input called `h_in`.
  std::set<std::string> taken;
  for (const Port& port : region.ports) {
    if (port.role != PortRole::kState) taken.insert(port.name);
  }
  NodeTensors tensors;
  for (const PortId id : region.ports.ids()) {
    const Port& port = region.ports[id];
    const auto name_with = [&](const char* suffix) {
      return port.role == PortRole::kState ? claim_name(port.name + suffix, taken) : port.name;
    };
    if (port.role != PortRole::kOutput) tensors.inputs.push_back({name_with("_in"), id});
    if (port.role != PortRole::kInput) tensors.outputs.push_back({name_with("_out"), id});
  }
  return tensors;
}

Region with_node_ports(Region region) {
  const NodeTensors tensors = node_tensors(region);
  Table<PortId, Port> ports;
  const auto add = [&](const NodeTensor& tensor, PortRole role) {
    Port port = region.ports[tensor.port];
    if (port.pruned) return;
    if (port.role == PortRole::kState && role == PortRole::kOutput) port.buffer = port.next;
    port.name = tensor.name;
    port.role = role;
    ports.add(std::move(port));
  };
  for (const NodeTensor& tensor : tensors.inputs) add(tensor, PortRole::kInput);
  for (const NodeTensor& tensor : tensors.outputs) add(tensor, PortRole::kOutput);
  region.ports = std::move(ports);
  region.cases.clear();
  return region;
}

std::string claim_name(const std::string& wanted, std::set<std::string>& taken) {
  std::string name = wanted;
  for (int number = 2; !taken.insert(name).second; ++number) name = wanted + "_" + std::to_string(number);
  return name;
}

std::string runtime_metadata(const Region& region) {
  const NodeTensors tensors = node_tensors(region);
  Json inputs = Json::array();
  Json outputs = Json::array();
  Json state = Json::array();
  std::map<PortId, std::string> input_names;
  for (size_t index = 0; index < tensors.inputs.size(); ++index) {
    const auto& [name, id] = tensors.inputs[index];
    if (region.ports[id].pruned) continue;
    inputs.push_back(describe_tensor(name, region.ports[id].type, index));
    input_names[id] = name;
  }
  for (const auto& [name, id] : tensors.outputs) {
    outputs.push_back(describe_tensor(name, region.ports[id].type, outputs.size()));
    outputs.back()["mask"] = !region.ports[id].pruned;
    if (input_names.contains(id)) state.push_back({{"input", input_names[id]}, {"output", name}});
  }
  return Json{{"schema_version", kSchemaVersion}, {"inputs", inputs}, {"outputs", outputs}, {"state", state}}
      .dump();
}

}  // namespace leapp
