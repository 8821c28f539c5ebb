#include "runtime/work.h"

#include "base/error.h"
#include "base/overloaded.h"

namespace leapp {
namespace {

// One pointer for each parameter, rather than the block as a whole, which cooperative launches do not take.
std::vector<void*> arguments_of(const KernelWork& work) {
  std::vector<void*> arguments;
  arguments.reserve(work.layout.size());
  for (const ByteRange& range : work.layout) {
    arguments.push_back(const_cast<std::byte*>(work.parameters.data()) + range.offset);
  }
  return arguments;
}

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

CUresult add_kernel_node(const KernelWork& work, CUgraph graph, std::span<const CUgraphNode> after,
                         CUgraphNode& node) {
  std::vector<void*> arguments = arguments_of(work);
  auto config = config_of<CUDA_KERNEL_NODE_PARAMS>(work.shape);
  config.func = work.function;
  config.kernelParams = arguments.data();
  const CUresult added = driver().cuGraphAddKernelNode(&node, graph, after.data(), after.size(), &config);
  if (added != CUDA_SUCCESS) return added;
  for (const CUlaunchAttribute& attribute : attributes_of(work.shape)) {
    const CUresult set = driver().cuGraphKernelNodeSetAttribute(node, attribute.id, &attribute.value);
    if (set != CUDA_SUCCESS && is_binding(attribute.id)) return set;
  }
  return CUDA_SUCCESS;
}

CUresult issue_kernel(const KernelWork& work, CUstream stream) {
  std::vector<void*> arguments = arguments_of(work);
  std::vector<CUlaunchAttribute> attributes = attributes_of(work.shape);
  auto config = config_of<CUlaunchConfig>(work.shape);
  config.hStream = stream;
  config.attrs = attributes.data();
  config.numAttrs = attributes.size();
  return driver().cuLaunchKernelEx(&config, work.function, arguments.data(), nullptr);
}

CUresult issue_fill(const CUDA_MEMSET_NODE_PARAMS& fill, CUstream stream) {
  const size_t pitch = fill.height == 1 ? fill.width * fill.elementSize : fill.pitch;
  const Driver& cuda = driver();
  switch (fill.elementSize) {
    case 1: return cuda.cuMemsetD2D8Async(fill.dst, pitch, fill.value, fill.width, fill.height, stream);
    case 2: return cuda.cuMemsetD2D16Async(fill.dst, pitch, fill.value, fill.width, fill.height, stream);
    default: return cuda.cuMemsetD2D32Async(fill.dst, pitch, fill.value, fill.width, fill.height, stream);
  }
}

CUresult issue_copy(const CUDA_MEMCPY3D& copy, CUstream stream) {
  if (copy.Height * copy.Depth != 1) return driver().cuMemcpy3DAsync(&copy, stream);
  if (copy.dstMemoryType == CU_MEMORYTYPE_HOST) {
    return driver().cuMemcpyDtoHAsync(copy.dstHost, copy.srcDevice, copy.WidthInBytes, stream);
  }
  return driver().cuMemcpyAsync(copy.dstDevice, copy.srcDevice, copy.WidthInBytes, stream);
}

}  // namespace

CUDA_MEMCPY3D linear_copy(CUdeviceptr source, CUdeviceptr target, uint64_t size_bytes) {
  return {.srcMemoryType = CU_MEMORYTYPE_DEVICE,
          .srcDevice = source,
          .dstMemoryType = CU_MEMORYTYPE_DEVICE,
          .dstDevice = target,
          .WidthInBytes = size_bytes,
          .Height = 1,
          .Depth = 1};
}

CUresult add_node(const GpuWork& work, CUgraph graph, std::span<const CUgraphNode> after, CUcontext context,
                  CUgraphNode& node) {
  const Driver& cuda = driver();
  if (after.empty()) after = {};  // the driver may refuse a list that is not null but has no entry
  return std::visit(
      Overloaded{[&](NoWork) { return cuda.cuGraphAddEmptyNode(&node, graph, after.data(), after.size()); },
                 [&](const KernelWork& kernel) { return add_kernel_node(kernel, graph, after, node); },
                 [&](const CUDA_MEMCPY3D& copy) {
                   return cuda.cuGraphAddMemcpyNode(&node, graph, after.data(), after.size(), &copy, context);
                 },
                 [&](const CUDA_MEMSET_NODE_PARAMS& fill) {
                   return cuda.cuGraphAddMemsetNode(&node, graph, after.data(), after.size(), &fill, context);
                 }},
      work);
}

CUresult issue_work(const GpuWork& work, CUstream stream) {
  return std::visit(Overloaded{[](NoWork) { return CUDA_SUCCESS; },
                               [&](const KernelWork& kernel) { return issue_kernel(kernel, stream); },
                               [&](const CUDA_MEMCPY3D& copy) { return issue_copy(copy, stream); },
                               [&](const CUDA_MEMSET_NODE_PARAMS& fill) { return issue_fill(fill, stream); }},
                    work);
}

void check_work(CUresult result, const std::string& what) {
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
