#include "record/graphs.h"

#include <dlfcn.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "cuda/driver.h"

namespace leapp::record {
namespace {

// Only programs with graphs of their own need these functions, so they are not in the driver's table.
#define LEAPP_QUOTED(name) #name
#define LEAPP_GRAPH_CALL(function, ...) graph_call<decltype(function)>(LEAPP_QUOTED(function), __VA_ARGS__)

template <typename Function, typename... Arguments>
CUresult graph_call(const char* name, Arguments... arguments) {
  static void* const kDriver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  auto* function = reinterpret_cast<Function*>(dlsym(kDriver, name));
  return function != nullptr ? function(arguments...) : CUDA_ERROR_NOT_FOUND;
}

struct Unreadable {
  CUresult result;
};

void must(CUresult result) {
  if (result != CUDA_SUCCESS) throw Unreadable{result};
}

/// Returns what a getter of the form `function(node, &result)` gives.
#define LEAPP_NODE_GET(Result, function, node) \
  node_get<Result, decltype(function)>(LEAPP_QUOTED(function), node)

template <typename Result, typename Function>
Result node_get(const char* name, CUgraphNode node) {
  Result result{};
  must(graph_call<Function>(name, node, &result));
  return result;
}

/// Keeps the order in which nodes were added wherever the edges allow, so that graphs of one topology line
/// up.
std::vector<CUgraphNode> nodes_in_order(CUgraph graph) {
  size_t count = 0;
  must(LEAPP_GRAPH_CALL(cuGraphGetNodes, graph, nullptr, &count));
  std::vector<CUgraphNode> nodes(count);
  if (count > 0) must(LEAPP_GRAPH_CALL(cuGraphGetNodes, graph, nodes.data(), &count));
  must(LEAPP_GRAPH_CALL(cuGraphGetEdges, graph, nullptr, nullptr, nullptr, &count));
  std::vector<CUgraphNode> from(count);
  std::vector<CUgraphNode> to(count);
  std::vector<CUgraphEdgeData> data(count);
  if (count > 0) must(LEAPP_GRAPH_CALL(cuGraphGetEdges, graph, from.data(), to.data(), data.data(), &count));

  std::map<CUgraphNode, size_t> position;
  for (size_t i = 0; i < nodes.size(); ++i) position[nodes[i]] = i;
  std::vector<size_t> waits(nodes.size());
  std::vector<std::vector<size_t>> followers(nodes.size());
  for (size_t i = 0; i < from.size(); ++i) {
    ++waits[position.at(to[i])];
    followers[position.at(from[i])].push_back(position.at(to[i]));
  }
  std::set<size_t> ready;
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (waits[i] == 0) ready.insert(i);
  }
  std::vector<CUgraphNode> ordered;
  while (!ready.empty()) {
    const size_t next = ready.extract(ready.begin()).value();
    ordered.push_back(nodes[next]);
    for (const size_t follower : followers[next]) {
      if (--waits[follower] == 0) ready.insert(follower);
    }
  }
  return ordered;
}

std::vector<CUlaunchAttribute> attributes_of(CUgraphNode node) {
  std::vector<CUlaunchAttribute> attributes;
  for (const CUlaunchAttributeID id :
       {CU_LAUNCH_ATTRIBUTE_COOPERATIVE, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
        CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE,
        CU_LAUNCH_ATTRIBUTE_PREFERRED_CLUSTER_DIMENSION, CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE}) {
    CUlaunchAttribute attribute{.id = id};
    if (LEAPP_GRAPH_CALL(cuGraphKernelNodeGetAttribute, node, id, &attribute.value) == CUDA_SUCCESS) {
      attributes.push_back(attribute);
    }
  }
  return attributes;
}

template <typename Parameters>
Request fill_of(const Parameters& p) {
  const uint32_t mask = p.elementSize >= 4 ? ~0U : (1U << 8 * p.elementSize) - 1;
  return fill_request(p.dst, p.value & mask, p.elementSize, p.width, p.height, p.pitch);
}

UnmodelledRequest unmodelled_node(CUgraphNodeType type) {
  if (type == CU_GRAPH_NODE_TYPE_CONDITIONAL)
    return {"a CUDA graph with a conditional node that could not be followed"};
  // Unlike a host function on a stream, it runs after the graph's uploads have been read.
  if (type == CU_GRAPH_NODE_TYPE_HOST) return {"a CUDA graph with a host callback"};
  return {formatted("a CUDA graph with a node of type {}", static_cast<int>(type))};
}

bool only_orders(CUgraphNodeType type) {
  return type == CU_GRAPH_NODE_TYPE_EMPTY || type == CU_GRAPH_NODE_TYPE_WAIT_EVENT ||
         type == CU_GRAPH_NODE_TYPE_EVENT_RECORD;
}

}  // namespace

bool Graphs::concerns(const ApiCall& call) {
  return call.name.starts_with("cuGraphInstantiate") || call.name.starts_with("cuGraphExec") ||
         call.family() == "cuGraphNodeSetEnabled" || Conditionals::concerns(call);
}

bool Graphs::launches(const ApiCall& call) {
  return call.id == LEAPP_ID(cuGraphLaunch) || call.id == LEAPP_ID(cuGraphLaunch_ptsz);
}

void Graphs::set_kernel(Node& node, const CUDA_KERNEL_NODE_PARAMS& p) {
  const LaunchShape shape{
      {p.gridDimX, p.gridDimY, p.gridDimZ}, {p.blockDimX, p.blockDimY, p.blockDimZ}, p.sharedMemBytes};
  CUfunction handle = p.func != nullptr ? p.func : reinterpret_cast<CUfunction>(p.kern);
  node.requests = {launch_request(modules_, handle, shape, node.attributes, p.kernelParams, p.extra)};
}

void Graphs::set_child(Node& node, CUgraph child) {
  node.requests.clear();
  for (Node& inner : read_graph(child)) {
    std::ranges::move(inner.requests, std::back_inserter(node.requests));
    std::ranges::move(inner.allocates, std::back_inserter(node.allocates));
    std::ranges::move(inner.frees, std::back_inserter(node.frees));
  }
}

void Graphs::set_any(Node& node, const CUgraphNodeParams& p) {
  if (p.type == CU_GRAPH_NODE_TYPE_KERNEL) {
    const auto& k = p.kernel;
    set_kernel(node, {k.func, k.gridDimX, k.gridDimY, k.gridDimZ, k.blockDimX, k.blockDimY, k.blockDimZ,
                      k.sharedMemBytes, k.kernelParams, k.extra, k.kern, k.ctx});
  } else if (p.type == CU_GRAPH_NODE_TYPE_MEMCPY) {
    node.requests = {copy_request(p.memcpy.copyParams)};
  } else if (p.type == CU_GRAPH_NODE_TYPE_MEMSET) {
    node.requests = {fill_of(p.memset)};
  } else if (p.type == CU_GRAPH_NODE_TYPE_GRAPH) {
    set_child(node, p.graph.graph);
  } else if (!only_orders(p.type)) {
    node.requests = {unmodelled_node(p.type)};
  }
}

Graphs::Node Graphs::read_node(CUgraphNode handle) {
  Node node{handle};
  const auto type = LEAPP_NODE_GET(CUgraphNodeType, cuGraphNodeGetType, handle);
  if (type == CU_GRAPH_NODE_TYPE_KERNEL) {
    const auto parameters = LEAPP_NODE_GET(CUDA_KERNEL_NODE_PARAMS, cuGraphKernelNodeGetParams, handle);
    node.attributes = attributes_of(handle);
    set_kernel(node, parameters);
  } else if (type == CU_GRAPH_NODE_TYPE_MEMCPY) {
    node.requests = {copy_request(LEAPP_NODE_GET(CUDA_MEMCPY3D, cuGraphMemcpyNodeGetParams, handle))};
  } else if (type == CU_GRAPH_NODE_TYPE_MEMSET) {
    node.requests = {fill_of(LEAPP_NODE_GET(CUDA_MEMSET_NODE_PARAMS, cuGraphMemsetNodeGetParams, handle))};
  } else if (type == CU_GRAPH_NODE_TYPE_GRAPH) {
    set_child(node, LEAPP_NODE_GET(CUgraph, cuGraphChildGraphNodeGetGraph, handle));
  } else if (type == CU_GRAPH_NODE_TYPE_MEM_ALLOC) {
    const auto parameters = LEAPP_NODE_GET(CUDA_MEM_ALLOC_NODE_PARAMS, cuGraphMemAllocNodeGetParams, handle);
    node.allocates = {{parameters.dptr, parameters.bytesize}};
  } else if (type == CU_GRAPH_NODE_TYPE_MEM_FREE) {
    node.frees = {LEAPP_NODE_GET(CUdeviceptr, cuGraphMemFreeNodeGetParams, handle)};
  } else if (type == CU_GRAPH_NODE_TYPE_CONDITIONAL && conditionals_.find(handle) != nullptr) {
    node.requests = {DecisionRequest{conditionals_.find(handle)->decision}};
    node.is_conditional = true;
  } else if (!only_orders(type)) {
    node.requests = {unmodelled_node(type)};
  }
  return node;
}

void Graphs::read_bodies(const Conditionals::Node& conditional, std::vector<Node>& nodes) {
  for (uint32_t side = 0; side < conditional.bodies.size(); ++side) {
    nodes.push_back({.requests = {BodyRequest{side}}});
    std::ranges::move(read_graph(conditional.bodies[side]), std::back_inserter(nodes));
  }
  nodes.push_back({.requests = {BodyRequest{}}});
}

std::vector<Graphs::Node> Graphs::read_graph(CUgraph graph) {
  try {
    std::vector<Node> nodes;
    for (CUgraphNode handle : nodes_in_order(graph)) {
      if (nodes.emplace_back(read_node(handle)).is_conditional)
        read_bodies(*conditionals_.find(handle), nodes);
    }
    return nodes;
  } catch (const Unreadable& failure) {
    return {
        {.requests = {UnmodelledRequest{"a CUDA graph that cannot be read: " + describe(failure.result)}}}};
  }
}

/// An update takes the new graph's parameters. Nodes keep their first handles, and stay enabled or disabled.
void Graphs::update(CUgraphExec executable, CUgraph graph) {
  std::vector<Node> updated = read_graph(graph);
  std::vector<Node>& nodes = executables_[executable];
  for (size_t i = 0; i < std::min(nodes.size(), updated.size()); ++i) {
    updated[i].handle = nodes[i].handle;
    updated[i].enabled = nodes[i].enabled;
  }
  nodes = std::move(updated);
}

Graphs::Node& Graphs::node_of(CUgraphExec executable, CUgraphNode handle) {
  std::vector<Node>& nodes = executables_[executable];
  const auto found = std::ranges::find(nodes, handle, &Node::handle);
  if (handle != nullptr && found != nodes.end() && !found->is_conditional) return *found;
  nodes.push_back(
      {.requests = {UnmodelledRequest{"a CUDA graph with an update that could not be followed"}}});
  return nodes.emplace_back();
}

void Graphs::after(const ApiCall& call) {
  if (Conditionals::concerns(call)) return conditionals_.after(call);
  const auto node = [&](const auto& p) -> Node& { return node_of(p.hGraphExec, p.hNode); };
  if (call.name.starts_with("cuGraphInstantiate")) {
    // Every form starts with the same two parameters.
    const auto& p = LEAPP_PARAMETERS(call, cuGraphInstantiateWithFlags);
    executables_[*p.phGraphExec] = read_graph(p.hGraph);
    return;
  }
  if (call.name.starts_with("cuGraphExecGet")) return;
  switch (call.id) {
    case LEAPP_ID(cuGraphExecDestroy):
      executables_.erase(LEAPP_PARAMETERS(call, cuGraphExecDestroy).hGraphExec);
      return;
    case LEAPP_ID(cuGraphExecUpdate):
    case LEAPP_ID(cuGraphExecUpdate_v2): {
      const auto& p = LEAPP_PARAMETERS(call, cuGraphExecUpdate_v2);
      return update(p.hGraphExec, p.hGraph);
    }
    case LEAPP_ID(cuGraphNodeSetEnabled): {
      const auto& p = LEAPP_PARAMETERS(call, cuGraphNodeSetEnabled);
      node(p).enabled = p.isEnabled != 0;
      return;
    }
    case LEAPP_ID(cuGraphExecKernelNodeSetParams_v2): {
      const auto& p = LEAPP_PARAMETERS(call, cuGraphExecKernelNodeSetParams_v2);
      return set_kernel(node(p), *p.nodeParams);
    }
    case LEAPP_ID(cuGraphExecMemcpyNodeSetParams): {
      const auto& p = LEAPP_PARAMETERS(call, cuGraphExecMemcpyNodeSetParams);
      node(p).requests = {copy_request(*p.copyParams)};
      return;
    }
    case LEAPP_ID(cuGraphExecMemsetNodeSetParams): {
      const auto& p = LEAPP_PARAMETERS(call, cuGraphExecMemsetNodeSetParams);
      node(p).requests = {fill_of(*p.memsetParams)};
      return;
    }
    case LEAPP_ID(cuGraphExecChildGraphNodeSetParams): {
      const auto& p = LEAPP_PARAMETERS(call, cuGraphExecChildGraphNodeSetParams);
      return set_child(node(p), p.childGraph);
    }
    case LEAPP_ID(cuGraphExecNodeSetParams): {
      const auto& p = LEAPP_PARAMETERS(call, cuGraphExecNodeSetParams);
      return set_any(node(p), *p.nodeParams);
    }
    case LEAPP_ID(cuGraphExecEventRecordNodeSetEvent):
    case LEAPP_ID(cuGraphExecEventWaitNodeSetEvent): return;
    // Each of the others takes the executable graph first.
    default: node_of(LEAPP_PARAMETERS(call, cuGraphExecDestroy).hGraphExec, nullptr);
  }
}

Batch Graphs::decode(const ApiCall& call) const {
  const auto& p = LEAPP_PARAMETERS(call, cuGraphLaunch);
  Batch batch{.stream = call.stream(p.hStream), .from_graph = true};
  const auto found = executables_.find(p.hGraph);
  if (found == executables_.end())
    return {batch.stream, {UnmodelledRequest{"a CUDA graph whose instantiation was not seen"}}};
  for (const Node& node : found->second) {
    if (node.enabled) std::ranges::copy(node.requests, std::back_inserter(batch.requests));
    std::ranges::copy(node.allocates, std::back_inserter(batch.graph_memory));
    for (GraphMemory& memory : batch.graph_memory) {
      memory.outlives_launch = memory.outlives_launch && std::ranges::count(node.frees, memory.address) == 0;
    }
  }
  return batch;
}

}  // namespace leapp::record
