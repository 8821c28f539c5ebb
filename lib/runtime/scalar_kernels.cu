#include "runtime/scalar_kernels.h"

extern "C" __global__ void leapp_assign(const leapp::Assignment assignment) {
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
  cudaTriggerProgrammaticLaunchCompletion();
#endif
  const uint64_t bits = leapp::compute(assignment.source);
  for (uint32_t byte = 0; byte < leapp::scalar_bytes(assignment.source.rule.result); ++byte)
    reinterpret_cast<uint8_t*>(assignment.target)[byte] = static_cast<uint8_t>(bits >> (8 * byte));
}

extern "C" __global__ void leapp_set_arguments(const __grid_constant__ leapp::ArgumentUpdates all) {
  const leapp::ArgumentUpdate& update = all.updates[threadIdx.x];
  const uint64_t bits = leapp::compute(update.source);
  // A launch with a stale argument would be wrong without a sign, so a refusal ends the call as a fault.
  if (cudaGraphKernelNodeSetParam(reinterpret_cast<cudaGraphDeviceNode_t>(update.node), update.at, &bits,
                                  leapp::scalar_bytes(update.source.rule.result)) != 0)
    __trap();
}
