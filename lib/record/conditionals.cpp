#include "record/conditionals.h"

#include <set>

namespace leapp::record {
namespace {

/// The third version is newer than this build's CUPTI, and has the parameters of the second.
bool adds_node_with_edges(const ApiCall& call) {
  return call.id == LEAPP_ID(cuGraphAddNode_v2) || call.name == "cuGraphAddNode_v3";
}

}  // namespace

bool Conditionals::concerns(const ApiCall& call) {
  return call.id == LEAPP_ID(cuGraphConditionalHandleCreate) ||
         call.id == CUPTI_DRIVER_TRACE_CBID_cuGraphAddNode || adds_node_with_edges(call);
}

void Conditionals::after(const ApiCall& call) {
  if (call.id == LEAPP_ID(cuGraphConditionalHandleCreate)) {
    const auto& p = LEAPP_PARAMETERS(call, cuGraphConditionalHandleCreate);
    Handle& handle = handles_[{p.hGraph, *p.pHandle_out}] = {++handle_count_};
    if ((p.flags & CU_GRAPH_COND_ASSIGN_DEFAULT) != 0) handle.initial = p.defaultLaunchValue;
  } else if (adds_node_with_edges(call)) {
    const auto& p = LEAPP_PARAMETERS(call, cuGraphAddNode_v2);
    add(*p.phGraphNode, p.hGraph, *p.nodeParams);
  } else {
    const auto& p = *static_cast<const cuGraphAddNode_params*>(call.parameters);
    add(*p.phGraphNode, p.hGraph, *p.nodeParams);
  }
}

void Conditionals::add(CUgraphNode node, CUgraph graph, const CUgraphNodeParams& parameters) {
  nodes_.erase(node);
  if (parameters.type != CU_GRAPH_NODE_TYPE_CONDITIONAL) return;
  const CUDA_CONDITIONAL_NODE_PARAMS& given = parameters.conditional;
  journal::DecisionWork decision{.sides = given.size, .handle = given.handle};
  switch (given.type) {
    case CU_GRAPH_COND_TYPE_WHILE: decision.kind = journal::DecisionKind::kWhile; break;
    case CU_GRAPH_COND_TYPE_IF: decision.kind = journal::DecisionKind::kIf; break;
    case CU_GRAPH_COND_TYPE_SWITCH: decision.kind = journal::DecisionKind::kSwitch; break;
    default: return;
  }
  // Handles are small numbers that repeat from graph to graph. This one belongs to the node's graph, or to a
  // graph around that.
  Handle latest;
  std::set<CUgraph> seen;
  for (CUgraph owner = graph; seen.insert(owner).second;
       owner = parents_.contains(owner) ? parents_.at(owner) : owner) {
    const auto found = handles_.find({owner, given.handle});
    if (found != handles_.end() && found->second.serial > latest.serial) latest = found->second;
  }
  if (latest.serial == 0) return;
  decision.initial = latest.initial;
  nodes_[node] = {decision, {given.phGraph_out, given.phGraph_out + given.size}};
  for (CUgraph body : nodes_[node].bodies) parents_[body] = graph;
}

const Conditionals::Node* Conditionals::find(CUgraphNode node) const {
  const auto found = nodes_.find(node);
  return found != nodes_.end() ? &found->second : nullptr;
}

}  // namespace leapp::record
