#include "graphs.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <deque>
#include <map>
#include <optional>

#include "compiler.h"
#include "memory.h"
#include "modules.h"
#include "stand_in.h"

namespace stand_in {

/// A launch whose arguments a kernel may change.
struct UpdatableLaunch {
  CUDA_KERNEL_NODE_PARAMS launch{};
  std::vector<leapp::Bytes> arguments;
  bool in_body = false;
};

}  // namespace stand_in

struct CUgraphNode_st {
  size_t index = 0;
  std::set<size_t> after;
  stand_in::Action action;
  std::optional<CUDA_KERNEL_NODE_PARAMS> launch;
  std::vector<leapp::Bytes> arguments;
  std::vector<void*> argument_pointers;
  std::optional<CUDA_CONDITIONAL_NODE_PARAMS> conditional;
  std::vector<CUgraph> bodies;
  CUgraph graph = nullptr;
  std::shared_ptr<stand_in::UpdatableLaunch> updatable;
};

struct CUgraph_st {
  std::deque<CUgraphNode_st> nodes;
  std::vector<CUevent> awaited;
  std::vector<CUevent> recorded;
  CUgraph parent = nullptr;  ///< of a conditional node's body
  std::map<CUgraphConditionalHandle, unsigned int>
      conditions;  ///< in a root graph, each handle's first value
};

struct CUgraphExec_st {
  CUgraph graph = nullptr;
  std::vector<stand_in::Action> actions;  ///< by node
  std::vector<size_t> order;
  std::vector<CUevent> awaited;
  std::vector<CUevent> recorded;
  std::map<CUgraphConditionalHandle, unsigned int> conditions;
  std::shared_ptr<stand_in::Task> last_launch;
  bool uploaded = false;
};

namespace stand_in {
namespace {

struct EarlyEdges {
  uint64_t count = 0;
  uint64_t unreleased = 0;
};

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
  node.graph = handle;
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
  require(order.size() == graph.nodes.size());
  return order;
}

/// The conditions of the graph that is running.
struct Running {
  std::map<CUgraphConditionalHandle, unsigned int> conditions;
  bool uploaded = false;
};

CUgraph_st& root_of(CUgraph graph) { return graph->parent != nullptr ? root_of(graph->parent) : *graph; }

void destroy(CUgraph graph) {
  for (const CUgraphNode_st& node : Graphs::at(graph).nodes) std::ranges::for_each(node.bodies, destroy);
  Graphs::remove(graph);
}

/// The node's work as it is now, with that of its bodies. `unused` loses the handles that steer a node.
Action action_of(const CUgraphNode_st& node, std::map<CUgraphConditionalHandle, unsigned int>& unused) {
  if (!node.conditional) return node.action;
  require(unused.erase(node.conditional->handle) == 1);
  std::vector<std::vector<Action>> bodies;
  for (CUgraph body : node.bodies) {
    require(body->awaited.empty() && body->recorded.empty());
    std::vector<Action>& actions = bodies.emplace_back();
    for (const size_t index : newest_first(*body)) actions.push_back(action_of(body->nodes[index], unused));
  }
  return [bodies, handle = node.conditional->handle, type = node.conditional->type] {
    const auto run = [&](size_t body) {
      for (size_t i = 0; body < bodies.size() && i < bodies[body].size(); ++i) bodies[body][i]();
    };
    const unsigned int& value = lasting<Running>().conditions.at(handle);
    if (type == CU_GRAPH_COND_TYPE_SWITCH) run(value);
    if (type == CU_GRAPH_COND_TYPE_IF) run(value != 0 ? 0 : 1);
    while (type == CU_GRAPH_COND_TYPE_WHILE && value != 0 && context_fault() == CUDA_SUCCESS) run(0);
  };
}

void add_conditional(const cuGraphAddNode_v2_params& arguments) {
  const auto& [node, graph, after, edges, count, parameters] = arguments;
  require(parameters->type == CU_GRAPH_NODE_TYPE_CONDITIONAL && edges == nullptr, CUDA_ERROR_NOT_SUPPORTED);
  CUDA_CONDITIONAL_NODE_PARAMS& given = parameters->conditional;
  const unsigned int most = given.type == CU_GRAPH_COND_TYPE_WHILE ? 1
                            : given.type == CU_GRAPH_COND_TYPE_IF  ? 2
                                                                   : UINT32_MAX;
  require(given.size >= 1 && given.size <= most && given.ctx == current_context());
  require(driver_version() >= 12080 || (given.size == 1 && given.type != CU_GRAPH_COND_TYPE_SWITCH));
  *node = add_node(graph, after, count, {.conditional = given});
  while ((*node)->bodies.size() < given.size) (*node)->bodies.push_back(Graphs::add({.parent = graph}));
  given.phGraph_out = (*node)->bodies.data();
}

}  // namespace

void set_condition(CUgraphConditionalHandle handle, unsigned int value) {
  if (!lasting<Running>().conditions.contains(handle)) std::abort();
  lasting<Running>().conditions[handle] = value;
}

void set_parameter(void* node, size_t offset, const void* value, size_t size_bytes) {
  UpdatableLaunch& target = *static_cast<UpdatableLaunch*>(node);
  if (!lasting<Running>().uploaded && !target.in_body) return;
  for (size_t index = 0; index < target.arguments.size(); ++index) {
    const size_t within = offset - offset_of_argument(target.launch, index);
    if (within >= target.arguments[index].size()) continue;
    std::memcpy(&target.arguments[index][within], value, size_bytes);
    return;
  }
  std::abort();
}

CUgraph new_graph() { return Graphs::add({}); }

CUgraphNode add_action_node(CUgraph graph, std::span<const CUgraphNode> after, Action action) {
  return add_node(graph, after.data(), after.size(), {.action = std::move(action)});
}

CUgraphNode add_event_node(CUgraph graph, std::span<const CUgraphNode> after, CUevent event, bool records) {
  (records ? Graphs::at(graph).recorded : Graphs::at(graph).awaited).push_back(event);
  return add_action_node(graph, after, [] {});
}

uint64_t live_graphs() { return Graphs::all().size() + Executables::all().size(); }

}  // namespace stand_in

using namespace stand_in;

uint64_t stand_in_early_edges() { return lasting<EarlyEdges>().count; }

uint64_t stand_in_unreleased_edges() { return lasting<EarlyEdges>().unreleased; }

CUresult cuGraphCreate(CUgraph* graph, unsigned int flags) {
  return STAND_IN_ANYWHERE(cuGraphCreate, graph, flags)([&] { *graph = new_graph(); });
}

CUresult cuGraphDestroy(CUgraph graph) {
  return STAND_IN_ANYWHERE(cuGraphDestroy, graph)([&] { destroy(graph); });
}

CUresult cuGraphAddEmptyNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count) {
  return STAND_IN(cuGraphAddEmptyNode, node, graph, after,
                  count)([&] { *node = add_node(graph, after, count, {.action = [] {}}); });
}

CUresult cuGraphAddKernelNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count,
                              const CUDA_KERNEL_NODE_PARAMS* launch) {
  return STAND_IN(cuGraphAddKernelNode, node, graph, after, count, launch)([&] {
    *node =
        add_node(graph, after, count,
                 {.action = launch_action(*launch), .launch = *launch, .arguments = arguments_of(*launch)});
  });
}

CUresult cuGraphKernelNodeGetParams(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS* launch) {
  return STAND_IN_ANYWHERE(cuGraphKernelNodeGetParams, node, launch)([&] {
    require(node->launch.has_value());
    node->argument_pointers.clear();
    for (leapp::Bytes& argument : node->arguments) node->argument_pointers.push_back(argument.data());
    *launch = *node->launch;
    launch->kernelParams = node->argument_pointers.data();
    launch->extra = nullptr;
  });
}

CUresult cuGraphConditionalHandleCreate(CUgraphConditionalHandle* handle, CUgraph graph, CUcontext context,
                                        unsigned int value, unsigned int flags) {
  return STAND_IN(cuGraphConditionalHandleCreate, handle, graph, context, value, flags)([&] {
    constexpr unsigned int kUndefined = 0xBAD;
    require(Graphs::has(graph) && context == current_context());
    auto& conditions = root_of(graph).conditions;
    *handle = conditions.size() + 1;
    conditions[*handle] = flags == CU_GRAPH_COND_ASSIGN_DEFAULT ? value : kUndefined;
  });
}

// Only conditional nodes are added this way.
CUresult cuGraphAddNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                        const CUgraphEdgeData* edges, size_t count, CUgraphNodeParams* parameters) {
  return STAND_IN(cuGraphAddNode, node, graph, after, edges, count,
                  parameters)([&] { add_conditional({node, graph, after, edges, count, parameters}); });
}

// These two are from a later CUDA than the headers.
extern "C" CUresult cuGraphAddNode_v3(CUgraphNode* node, CUgraph graph, const CUgraphNode* after,
                                      const CUgraphEdgeData* edges, size_t count,
                                      CUgraphNodeParams* parameters) {
  const cuGraphAddNode_v2_params given{node, graph, after, edges, count, parameters};
  return Call{863, "cuGraphAddNode_v3", &given, Needs::kContext}([&] { add_conditional(given); });
}

extern "C" CUresult cuGraphExecGetId(CUgraphExec executable, unsigned int* id) {
  const std::array<void*, 2> given{executable, id};
  return Call{813, "cuGraphExecGetId", &given, Needs::kContext}([&] { *id = 1; });
}

CUresult cuGraphGetEdges(CUgraph graph, CUgraphNode* from, CUgraphNode* to, CUgraphEdgeData* edges,
                         size_t* count) {
  return STAND_IN_ANYWHERE(cuGraphGetEdges, graph, from, to, edges, count)([&] {
    size_t found = 0;
    for (CUgraphNode_st& node : Graphs::at(graph).nodes) {
      for (const size_t earlier : node.after) {
        if (from != nullptr && found < *count)
          std::tie(from[found], to[found]) = std::pair{&graph->nodes[earlier], &node};
        ++found;
      }
    }
    *count = found;
  });
}

CUresult cuGraphAddDependencies(CUgraph graph, const CUgraphNode* from, const CUgraphNode* to,
                                const CUgraphEdgeData* edges, size_t count) {
  return STAND_IN(cuGraphAddDependencies, graph, from, to, edges, count)([&] {
    for (size_t i = 0; i < count; ++i) {
      require(holds(Graphs::at(graph), from[i]) && holds(*graph, to[i]) && from[i] != to[i]);
      require(to[i]->after.insert(from[i]->index).second);
      if (edges == nullptr || edges[i].type == CU_GRAPH_DEPENDENCY_TYPE_DEFAULT) continue;
      require(from[i]->launch && to[i]->launch);
      ++lasting<EarlyEdges>().count;
      if (edges[i].from_port == CU_GRAPH_KERNEL_NODE_PORT_LAUNCH_ORDER) ++lasting<EarlyEdges>().unreleased;
    }
  });
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode* nodes, size_t* count) {
  return STAND_IN_ANYWHERE(cuGraphGetNodes, graph, nodes, count)([&] {
    auto& all = Graphs::at(graph).nodes;
    *count = nodes == nullptr ? all.size() : std::min(*count, all.size());
    for (size_t i = 0; nodes != nullptr && i < *count; ++i) nodes[i] = &all[i];
  });
}

CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType* type) {
  return STAND_IN_ANYWHERE(cuGraphNodeGetType, node, type)([&] {
    *type = node->launch        ? CU_GRAPH_NODE_TYPE_KERNEL
            : node->conditional ? CU_GRAPH_NODE_TYPE_CONDITIONAL
                                : CU_GRAPH_NODE_TYPE_EMPTY;
  });
}

// No node here allocates.
CUresult cuGraphMemAllocNodeGetParams(CUgraphNode, CUDA_MEM_ALLOC_NODE_PARAMS*) {
  return CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGraphKernelNodeSetAttribute(CUgraphNode node, CUkernelNodeAttrID id,
                                       const CUkernelNodeAttrValue* value) {
  return STAND_IN(cuGraphKernelNodeSetAttribute, node, id, value)([&] {
    require(node->launch.has_value());
    if (id != CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE)
      return check_attribute(*node->launch, id, *value);
    node->updatable = std::make_shared<UpdatableLaunch>(
        UpdatableLaunch{*node->launch, node->arguments, node->graph->parent != nullptr});
    node->action = [updatable = node->updatable] { run_now(updatable->launch, updatable->arguments); };
  });
}

CUresult cuGraphKernelNodeGetAttribute(CUgraphNode node, CUkernelNodeAttrID id,
                                       CUkernelNodeAttrValue* value) {
  return STAND_IN(cuGraphKernelNodeGetAttribute, node, id, value)([&] {
    require(id == CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE, CUDA_ERROR_NOT_SUPPORTED);
    value->deviceUpdatableKernelNode = {node->updatable ? 1 : 0,
                                        reinterpret_cast<CUgraphDeviceNode>(node->updatable.get())};
  });
}

CUresult cuGraphUpload(CUgraphExec executable, CUstream stream) {
  return STAND_IN(cuGraphUpload, executable, stream)([&] { Executables::at(executable).uploaded = true; });
}

CUresult cuGraphInstantiate(CUgraphExec* executable, CUgraph graph, unsigned long long flags) {
  return STAND_IN(cuGraphInstantiate, executable, graph, flags)([&] {
    auto unused = Graphs::at(graph).conditions;
    std::vector<Action> actions;
    actions.reserve(graph->nodes.size());
    for (const CUgraphNode_st& node : graph->nodes) actions.push_back(action_of(node, unused));
    require(unused.empty());
    *executable = Executables::add({.graph = graph,
                                    .actions = std::move(actions),
                                    .order = newest_first(Graphs::at(graph)),
                                    .awaited = graph->awaited,
                                    .recorded = graph->recorded,
                                    .conditions = graph->conditions});
  });
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
  return STAND_IN_ANYWHERE(cuGraphExecDestroy, executable)([&] { Executables::remove(executable); });
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                        const CUDA_KERNEL_NODE_PARAMS* launch) {
  return STAND_IN(cuGraphExecKernelNodeSetParams, executable, node, launch)([&] {
    require(holds(Graphs::at(Executables::at(executable).graph), node) && node->launch && !node->updatable);
    require(!is_set("LEAPP_STAND_IN_NO_UPDATES"));
    executable->actions[node->index] = launch_action(*launch);
  });
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  return STAND_IN(cuGraphLaunch, executable, stream)([&] {
    CUgraphExec_st& state = Executables::at(executable);
    const auto run = [actions = state.actions, order = state.order,
                      running = Running{state.conditions, state.uploaded}] {
      lasting<Running>() = running;
      for (const size_t node : order) actions[node]();
      lasting<Running>().conditions.clear();
    };
    require(!is_captured(stream), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    for (CUevent event : state.awaited) wait_for_event(stream, event);
    state.last_launch = enqueue(stream, run, state.last_launch);
    state.uploaded = true;
    for (CUevent event : state.recorded) record_event(event, stream);
  });
}
