#include "onnx/value_names.h"

#include "onnx/graph.h"

namespace leapp {

std::vector<PortValueNames> value_names(const Program& program) {
  const onnx::ModelProto model = describe_model(program);
  auto node = model.graph().node().begin();
  std::vector<PortValueNames> names;
  for (const RegionId region : program.regions.ids()) {
    auto input = node->input().begin();
    auto output = node->output().begin();
    for (const PortId id : program.regions[region].ports.ids()) {
      const Port& port = program.regions[region].ports[id];
      if (port.pruned) continue;
      names.push_back({.port = {region, id},
                       .input = port.role == PortRole::kOutput ? "" : *input++,
                       .output = port.role == PortRole::kInput ? "" : *output++});
    }
    ++node;
  }
  return names;
}

}  // namespace leapp
