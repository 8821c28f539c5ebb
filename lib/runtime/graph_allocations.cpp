#include "runtime/graph_allocations.h"

namespace leapp {

std::vector<GraphAllocation> captured_allocations(CUstream stream) {
  constexpr std::string_view kAction = "read the graph that is being captured";
  CUstreamCaptureStatus status{};
  CUgraph graph = nullptr;
  // A query for the stream's last nodes would also have to take their edges, or fail on an unusual one.
  check(driver().cuStreamGetCaptureInfo(stream, &status, nullptr, &graph, nullptr, nullptr, nullptr),
        kAction);
  size_t count = 0;
  check(driver().cuGraphGetNodes(graph, nullptr, &count), kAction);
  std::vector<CUgraphNode> nodes(count);
  if (count > 0) check(driver().cuGraphGetNodes(graph, nodes.data(), &count), kAction);

  std::vector<GraphAllocation> allocations;
  for (CUgraphNode node : nodes) {
    CUgraphNodeType type{};
    check(driver().cuGraphNodeGetType(node, &type), kAction);
    if (type != CU_GRAPH_NODE_TYPE_MEM_ALLOC) continue;
    CUDA_MEM_ALLOC_NODE_PARAMS found{};
    check(driver().cuGraphMemAllocNodeGetParams(node, &found), kAction);
    allocations.push_back({found.dptr, found.bytesize, found.poolProps.location.id});
  }
  return allocations;
}

}  // namespace leapp
