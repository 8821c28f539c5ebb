// Programs that use what CUDA added after the release that leapp is built with. Each doubles its input.
#include <cstring>

#include "record/scenario.h"

extern "C" {
CUresult cuMemcpyWithAttributesAsync(CUdeviceptr, CUdeviceptr, size_t, CUmemcpyAttributes*, CUstream);
CUresult cuMemcpy3DWithAttributesAsync(CUDA_MEMCPY3D_BATCH_OP*, unsigned long long, CUstream);
CUresult cuGraphAddNode_v3(CUgraphNode*, CUgraph, const CUgraphNode*, const CUgraphEdgeData*, size_t,
                           CUgraphNodeParams*);
CUresult cuGraphExecGetId(CUgraphExec, unsigned int*);
}

namespace scenario {
namespace {

using Buffer = CUdeviceptr;

/// The parameters of a launch that doubles `x` into `y`.
struct Doubling {
  Buffer x = 0;
  Buffer y = 0;
  float factor = 2;
  unsigned count = kCount;
  std::array<void*, 4> pointers{&x, &y, &factor, &count};
};

template <int kAttribute, uint32_t kMode>
void launch_with_mode(int call) {
  step(next_input(call), [](Buffer x, Buffer y) {
    CUlaunchAttribute attribute{.id = static_cast<CUlaunchAttributeID>(kAttribute)};
    const uint32_t mode = kMode;
    std::memcpy(&attribute.value, &mode, sizeof mode);
    const CUlaunchConfig config{1, 1, 1, kCount, 1, 1, 0, nullptr, &attribute, 1};
    Doubling doubling{x, y};
    must(cuLaunchKernelEx(&config, function_of("scale"), doubling.pointers.data(), nullptr));
    return y;
  });
}

void copy_with_attributes(int call) {
  step(next_input(call), [](Buffer x, Buffer y) {
    CUmemcpyAttributes attributes{.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
    must(cuMemcpyWithAttributesAsync(y, x, sizeof(Values), &attributes, nullptr));
    launch("scale", y, y, 2.0F);
    return y;
  });
}

/// One copy moves the even elements, and another the odd ones.
void pitched_copy_with_attributes(int call) {
  step(next_input(call), [](Buffer x, Buffer y) {
    for (const size_t offset : {size_t{0}, sizeof(float)}) {
      CUDA_MEMCPY3D_BATCH_OP copy{.extent = {sizeof(float), kCount / 2, 1},
                                  .srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
      copy.src = {CU_MEMCPY_OPERAND_TYPE_POINTER, {.ptr = {x + offset, 2 * sizeof(float)}}};
      copy.dst = {CU_MEMCPY_OPERAND_TYPE_POINTER, {.ptr = {y + offset, 2 * sizeof(float)}}};
      must(cuMemcpy3DWithAttributesAsync(&copy, 0, nullptr));
    }
    launch("scale", y, y, 2.0F);
    return y;
  });
}

CUgraphExec graph_with_branch(Buffer x, Buffer y) {
  CUgraph graph = nullptr;
  CUgraphNode node = nullptr;
  CUgraphExec executable = nullptr;
  CUgraphNodeParams branch{.type = CU_GRAPH_NODE_TYPE_CONDITIONAL};
  branch.conditional = {.type = CU_GRAPH_COND_TYPE_IF, .size = 1};
  must(cuGraphCreate(&graph, 0));
  must(cuCtxGetCurrent(&branch.conditional.ctx));
  must(cuGraphConditionalHandleCreate(&branch.conditional.handle, graph, branch.conditional.ctx, 1,
                                      CU_GRAPH_COND_ASSIGN_DEFAULT));
  must(cuGraphAddNode_v3(&node, graph, nullptr, nullptr, 0, &branch));
  Doubling doubling{x, y};
  const CUDA_KERNEL_NODE_PARAMS kernel{function_of("scale"),    1, 1, 1, kCount, 1, 1, 0,
                                       doubling.pointers.data()};
  must(cuGraphAddKernelNode(&node, branch.conditional.phGraph_out[0], nullptr, 0, &kernel));
  must(cuGraphInstantiate(&executable, graph, 0));
  return executable;
}

void graph_with_id(int call) {
  step(next_input(call), [](Buffer x, Buffer y) {
    static CUgraphExec executable = graph_with_branch(y, y);
    unsigned id = 0;
    launch("scale", x, y, 1.0F);
    must(cuGraphExecGetId(executable, &id));
    must(cuGraphLaunch(executable, nullptr));
    return y;
  });
}

}  // namespace

Scenarios newer_cuda() {
  return {{"cluster_size_mode", launch_with_mode<17, 2>},
          {"shared_memory_mode", launch_with_mode<18, 2>},
          {"oversized_shared_memory", launch_with_mode<18, 4>},
          {"copy_with_attributes", copy_with_attributes},
          {"pitched_copy_with_attributes", pitched_copy_with_attributes},
          {"graph_with_id", graph_with_id}};
}

}  // namespace scenario
