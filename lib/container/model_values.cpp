#include "container/model_values.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "container/runtime_metadata.h"
#include "program/pipeline.h"

namespace leapp {
namespace {

bool feeds_back(const Program& program, PortRef output) {
  return std::ranges::any_of(program.edges,
                             [&](const Edge& edge) { return edge.from == output && is_feedback(edge); });
}

std::vector<ValuePair> find_pairs(const Program& program, const ModelValues& values) {
  std::vector<ValuePair> pairs;
  for (size_t input = 0; input < values.inputs.size(); ++input) {
    const PortRef port = values.inputs[input].port;
    if (!is_carried(program, port)) continue;
    const Edge* edge = edge_into(program, port);
    const auto output =
        std::ranges::find(values.outputs, edge != nullptr ? edge->from : port, &ModelValue::port);
    pairs.push_back({input, static_cast<size_t>(output - values.outputs.begin())});
  }
  return pairs;
}

}  // namespace

ModelValues model_values(const Program& program) {
  ModelValues values;
  std::set<std::string> taken;
  std::map<PortRef, std::string> results;
  for (const RegionId id : program.regions.ids()) {
    const Region& region = program.regions[id];
    const std::string prefix = program.regions.size() > 1 ? region.name + "/" : "";
    const NodeTensors tensors = node_tensors(region);
    NodeValues& node = values.nodes.emplace_back();
    for (const auto& [name, port] : tensors.inputs) {
      if (region.ports[port].pruned) continue;
      const Edge* edge = edge_into(program, {id, port});
      const bool fed = edge != nullptr && !is_feedback(*edge);
      node.inputs.push_back(fed ? results.at(edge->from) : claim_name(prefix + name, taken));
      if (!fed) values.inputs.push_back({node.inputs.back(), {id, port}});
    }
    for (const auto& [name, port] : tensors.outputs) {
      if (region.ports[port].pruned) continue;
      const PortRef ref{id, port};
      results[ref] = node.outputs.emplace_back(claim_name(prefix + name, taken));
      const bool hidden = is_internal(program, ref) && !feeds_back(program, ref);
      (hidden ? values.internal : values.outputs).push_back({node.outputs.back(), ref});
    }
    // Named last, so that a port called `bundle` keeps its name.
    node.bundle = claim_name(prefix + "bundle", taken);
  }
  values.pairs = find_pairs(program, values);
  return values;
}

std::string pairs_property(const ModelValues& values) {
  nlohmann::json pairs = nlohmann::json::array();
  for (const auto& [input, output] : values.pairs)
    pairs.push_back({{"input", values.inputs[input].name}, {"output", values.outputs[output].name}});
  return pairs.dump();
}

}  // namespace leapp
