#include <cuda.h>

#include "kernels.h"

__global__ void mix(const float* a, const float* b, float* out) {
  out[threadIdx.x] = __sinf(a[threadIdx.x]) + b[threadIdx.x] / 2;
}

__global__ void scale(const float* x, float factor, float* out) {
  out[threadIdx.x] = x[threadIdx.x] * factor;
}

cudaGraphExec_t instantiate(cudaGraph_t graph) {
  cudaGraphExec_t executable = nullptr;
  CHECK(cudaGraphInstantiate(&executable, graph));
  return executable;
}

void order(cudaStream_t earlier, cudaStream_t later) {
  cudaEvent_t event = nullptr;
  CHECK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  CHECK(cudaEventRecord(event, earlier));
  CHECK(cudaStreamWaitEvent(later, event));
  CHECK(cudaEventDestroy(event));
}

cudaTextureObject_t texture_of(float* data) {
  cudaResourceDesc resource{};
  resource.resType = cudaResourceTypeLinear;
  resource.res.linear = {data, cudaCreateChannelDesc<float>(), kBytes};
  const cudaTextureDesc sampling{};
  cudaTextureObject_t texture = 0;
  CHECK(cudaCreateTextureObject(&texture, &resource, &sampling, nullptr));
  return texture;
}

float* map_pieces(int pieces, size_t* piece_bytes) {
  CHECK(cudaSetDevice(0));
  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  DRIVER(cuMemGetAllocationGranularity, piece_bytes, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM);
  CUdeviceptr start = 0;
  DRIVER(cuMemAddressReserve, &start, pieces * *piece_bytes, 0, 0, 0);
  for (int piece = 0; piece < pieces; ++piece) {
    CUmemGenericAllocationHandle memory = 0;
    const CUmemAccessDesc access{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    DRIVER(cuMemCreate, &memory, *piece_bytes, &properties, 0);
    DRIVER(cuMemMap, start + piece * *piece_bytes, *piece_bytes, 0, memory, 0);
    DRIVER(cuMemSetAccess, start + piece * *piece_bytes, *piece_bytes, &access, 1);
    DRIVER(cuMemRelease, memory);
  }
  return reinterpret_cast<float*>(start);
}
