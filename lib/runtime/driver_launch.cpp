#include "runtime/driver_launch.h"

#include "base/error.h"

namespace leapp {
namespace {

std::vector<CUlaunchAttribute> attributes_of(const LaunchShape& shape) {
  std::vector<CUlaunchAttribute> attributes;
  const auto add = [&](CUlaunchAttributeID id) -> CUlaunchAttributeValue& {
    return attributes.emplace_back(CUlaunchAttribute{.id = id}).value;
  };
  if (shape.cooperative) add(CU_LAUNCH_ATTRIBUTE_COOPERATIVE).cooperative = 1;
  if (const Dim3& size = shape.cluster; size != Dim3{}) {
    add(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION).clusterDim = {size[0], size[1], size[2]};
  }
  if (const Dim3& size = shape.preferred_cluster; size != Dim3{}) {
    add(CU_LAUNCH_ATTRIBUTE_PREFERRED_CLUSTER_DIMENSION).preferredClusterDim = {size[0], size[1], size[2]};
  }
  if (shape.cluster_policy != CU_CLUSTER_SCHEDULING_POLICY_DEFAULT) {
    add(CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE).clusterSchedulingPolicyPreference =
        static_cast<CUclusterSchedulingPolicy>(shape.cluster_policy);
  }
  if (shape.shared_carveout >= 0) {
    add(CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT).sharedMemCarveout = shape.shared_carveout;
  }
  return attributes;
}

/// The others are preferences, which the driver is free to ignore, so a kernel cannot rely on them.
bool is_binding(CUlaunchAttributeID id) {
  return id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE || id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
}

/// CUDA_KERNEL_NODE_PARAMS and CUlaunchConfig name these members alike.
template <typename Config>
Config config_of(const LaunchShape& shape) {
  return {.gridDimX = shape.grid[0],
          .gridDimY = shape.grid[1],
          .gridDimZ = shape.grid[2],
          .blockDimX = shape.block[0],
          .blockDimY = shape.block[1],
          .blockDimZ = shape.block[2],
          .sharedMemBytes = shape.shared_bytes};
}

CUDA_KERNEL_NODE_PARAMS node_parameters(const DriverLaunch& launch, void** arguments) {
  auto config = config_of<CUDA_KERNEL_NODE_PARAMS>(launch.shape);
  config.func = launch.function;
  config.kernelParams = arguments;
  return config;
}

CUresult add_kernel_node(const DriverLaunch& launch, CUgraph graph, Preferences preferences,
                         CUgraphNode& node) {
  std::vector<void*> arguments = arguments_of(launch);
  const CUDA_KERNEL_NODE_PARAMS config = node_parameters(launch, arguments.data());
  const CUresult added = driver().cuGraphAddKernelNode(&node, graph, nullptr, 0, &config);
  if (added != CUDA_SUCCESS) return added;
  LaunchShape shape = launch.shape;
  if (preferences.most_shared_memory && shape.shared_carveout < 0)
    shape.shared_carveout = CU_SHAREDMEM_CARVEOUT_MAX_SHARED;
  std::vector<CUlaunchAttribute> attributes = attributes_of(shape);
  if (preferences.urgent)
    attributes.push_back({.id = CU_LAUNCH_ATTRIBUTE_PRIORITY, .value = {.priority = -1}});
  for (const CUlaunchAttribute& attribute : attributes) {
    const CUresult set = driver().cuGraphKernelNodeSetAttribute(node, attribute.id, &attribute.value);
    if (set != CUDA_SUCCESS && is_binding(attribute.id)) return set;
  }
  return CUDA_SUCCESS;
}

}  // namespace

// One pointer for each parameter, rather than the block as a whole, which cooperative launches do not take.
std::vector<void*> arguments_of(const DriverLaunch& launch) {
  std::vector<void*> arguments;
  arguments.reserve(launch.layout.size());
  for (const ByteRange& range : launch.layout) {
    arguments.push_back(const_cast<std::byte*>(launch.parameters.data()) + range.offset);
  }
  return arguments;
}

CUresult add_node(const DriverLaunch& launch, CUgraph graph, std::span<const Dependency> after,
                  Preferences preferences, CUgraphNode& node) {
  CUresult result = launch.function == nullptr ? driver().cuGraphAddEmptyNode(&node, graph, nullptr, 0)
                                               : add_kernel_node(launch, graph, preferences, node);
  for (const Dependency& earlier : after) {
    if (result != CUDA_SUCCESS) break;
    CUgraphEdgeData early{.from_port = CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC,
                          .type = CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC};
    if (earlier.needs_no_release) early.from_port = CU_GRAPH_KERNEL_NODE_PORT_LAUNCH_ORDER;
    result =
        driver().cuGraphAddDependencies(graph, &earlier.node, &node, earlier.early ? &early : nullptr, 1);
  }
  return result;
}

CUresult update_node(const DriverLaunch& launch, void** arguments, CUgraphExec graph, CUgraphNode node) {
  const CUDA_KERNEL_NODE_PARAMS config = node_parameters(launch, arguments);
  return driver().cuGraphExecKernelNodeSetParams(graph, node, &config);
}

ExecutableGraph instantiate(CUgraph graph, unsigned int flags) {
  CUgraphExec executable = nullptr;
  check_launched(driver().cuGraphInstantiate(&executable, graph, flags), "the model as a graph");
  return ExecutableGraph{executable};
}

CUresult issue_launch(const DriverLaunch& launch, CUstream stream, bool early) {
  if (launch.function == nullptr) return CUDA_SUCCESS;
  std::vector<void*> arguments = arguments_of(launch);
  std::vector<CUlaunchAttribute> attributes = attributes_of(launch.shape);
  if (early) {
    attributes.push_back({.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                          .value = {.programmaticStreamSerializationAllowed = 1}});
  }
  auto config = config_of<CUlaunchConfig>(launch.shape);
  config.hStream = stream;
  config.attrs = attributes.data();
  config.numAttrs = attributes.size();
  const CUresult result = driver().cuLaunchKernelEx(&config, launch.function, arguments.data(), nullptr);
  if (result != CUDA_ERROR_INVALID_VALUE && result != CUDA_ERROR_NOT_SUPPORTED) return result;
  // An older driver does not know every preference: CUDA 12.4 has none for the carveout, for one.
  if (std::erase_if(attributes, [](const CUlaunchAttribute& each) { return !is_binding(each.id); }) == 0)
    return result;
  config.numAttrs = attributes.size();
  return driver().cuLaunchKernelEx(&config, launch.function, arguments.data(), nullptr);
}

void check_launched(CUresult result, const std::string& what) {
  if (result == CUDA_ERROR_INVALID_VALUE || result == CUDA_ERROR_INVALID_CLUSTER_SIZE ||
      result == CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES) {
    throw Error{
        {.summary = "cannot run " + what,
         .cause = "the driver refuses its arguments: " + describe(result),
         .remedy = "give each port memory of its full size; for an operation, trace the program again"}};
  }
  check(result, "run " + what);
}

}  // namespace leapp
