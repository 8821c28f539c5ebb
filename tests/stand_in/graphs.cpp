#include <algorithm>
#include <deque>
#include <map>
#include <optional>

#include "memory.h"
#include "modules.h"

struct CUgraphNode_st {
  size_t index = 0;
  std::set<size_t> after;
  stand_in::Action action;
  std::optional<CUDA_KERNEL_NODE_PARAMS> launch;
  std::optional<CUDA_MEMCPY3D> copy;
};

struct CUgraph_st {
  std::deque<CUgraphNode_st> nodes;
};

struct CUgraphExec_st {
  CUgraph graph = nullptr;
  std::vector<stand_in::Action> actions;  ///< by node
  std::vector<size_t> order;
  std::shared_ptr<stand_in::Task> last_launch;
};

namespace stand_in {
namespace {

using Graphs = Handles<CUgraph_st>;
using Executables = Handles<CUgraphExec_st>;

bool holds(const CUgraph_st& graph, CUgraphNode node) {
  return node != nullptr && node->index < graph.nodes.size() && &graph.nodes[node->index] == node;
}

CUgraphNode add_node(CUgraph handle, const CUgraphNode* after, size_t count, CUgraphNode_st node) {
  CUgraph_st& graph = Graphs::at(handle);
  for (CUgraphNode earlier : std::span{after, count}) {
    require(holds(graph, earlier) && node.after.insert(earlier->index).second);
  }
  node.index = graph.nodes.size();
  return &graph.nodes.emplace_back(std::move(node));
}

/// A legal order that is as unlike the order of insertion as the edges allow.
std::vector<size_t> newest_first(const CUgraph_st& graph) {
  std::vector<size_t> waiting(graph.nodes.size());
  std::vector<std::vector<size_t>> followers(graph.nodes.size());
  std::set<size_t, std::greater<>> ready;
  for (const CUgraphNode_st& node : graph.nodes) {
    waiting[node.index] = node.after.size();
    if (node.after.empty()) ready.insert(node.index);
    for (const size_t earlier : node.after) followers[earlier].push_back(node.index);
  }
  std::vector<size_t> order;
  while (!ready.empty()) {
    order.push_back(ready.extract(ready.begin()).value());
    for (const size_t follower : followers[order.back()]) {
      if (--waiting[follower] == 0) ready.insert(follower);
    }
  }
  return order;
}

bool can_replace(const CUDA_MEMCPY3D& old, const CUDA_MEMCPY3D& next) {
  return old.Height * old.Depth == 1 && next.Height * next.Depth == 1 &&
         old.srcMemoryType == next.srcMemoryType && old.dstMemoryType == next.dstMemoryType;
}

}  // namespace

uint64_t live_graphs() { return Graphs::all().size() + Executables::all().size(); }

}  // namespace stand_in

using namespace stand_in;

CUresult cuGraphCreate(CUgraph* graph, unsigned int flags) {
  return STAND_IN_ANYWHERE(cuGraphCreate, graph, flags)([&] { *graph = Graphs::add({}); });
}

CUresult cuGraphDestroy(CUgraph graph) {
  return STAND_IN_ANYWHERE(cuGraphDestroy, graph)([&] { Graphs::remove(graph); });
}

CUresult cuGraphAddEmptyNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count) {
  return STAND_IN(cuGraphAddEmptyNode, node, graph, after,
                  count)([&] { *node = add_node(graph, after, count, {.action = [] {}}); });
}

CUresult cuGraphAddKernelNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count,
                              const CUDA_KERNEL_NODE_PARAMS* launch) {
  return STAND_IN(cuGraphAddKernelNode, node, graph, after, count, launch)(
      [&] { *node = add_node(graph, after, count, {.action = launch_action(*launch), .launch = *launch}); });
}

CUresult cuGraphAddMemcpyNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count,
                              const CUDA_MEMCPY3D* copy, CUcontext context) {
  return STAND_IN(cuGraphAddMemcpyNode, node, graph, after, count, copy, context)(
      [&] { *node = add_node(graph, after, count, {.action = copy_action(*copy), .copy = *copy}); });
}

CUresult cuGraphAddMemsetNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count,
                              const CUDA_MEMSET_NODE_PARAMS* fill, CUcontext context) {
  return STAND_IN(cuGraphAddMemsetNode, node, graph, after, count, fill,
                  context)([&] { *node = add_node(graph, after, count, {.action = fill_action(*fill)}); });
}

CUresult cuGraphKernelNodeSetAttribute(CUgraphNode node, CUkernelNodeAttrID id,
                                       const CUkernelNodeAttrValue* value) {
  return STAND_IN(cuGraphKernelNodeSetAttribute, node, id, value)([&] {
    require(node->launch.has_value());
    check_attribute(*node->launch, id, *value);
  });
}

CUresult cuGraphInstantiate(CUgraphExec* executable, CUgraph graph, unsigned long long flags) {
  return STAND_IN(cuGraphInstantiate, executable, graph, flags)([&] {
    *executable = Executables::add({.graph = graph, .order = newest_first(Graphs::at(graph))});
    for (const CUgraphNode_st& node : graph->nodes) (*executable)->actions.push_back(node.action);
  });
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
  return STAND_IN_ANYWHERE(cuGraphExecDestroy, executable)([&] { Executables::remove(executable); });
}

CUresult cuGraphExecMemcpyNodeSetParams(CUgraphExec executable, CUgraphNode node, const CUDA_MEMCPY3D* copy,
                                        CUcontext context) {
  return STAND_IN(cuGraphExecMemcpyNodeSetParams, executable, node, copy, context)([&] {
    require(holds(Graphs::at(Executables::at(executable).graph), node) && node->copy);
    require(can_replace(*node->copy, *copy) && !is_set("LEAPP_STAND_IN_NO_UPDATES"));
    executable->actions[node->index] = copy_action(*copy);
  });
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  return STAND_IN(cuGraphLaunch, executable, stream)([&] {
    CUgraphExec_st& state = Executables::at(executable);
    const auto run = [actions = state.actions, order = state.order] {
      for (const size_t node : order) actions[node]();
    };
    state.last_launch = enqueue(stream, run, state.last_launch);
  });
}
