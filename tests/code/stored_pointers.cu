// Kernels that put a pointer in memory, by one way or another. pointer_stores_test.cpp has what each stores.
#include <cuda.h>

#include <cstdint>

#define KERNEL extern "C" __global__ void

KERNEL chooses(float** slot, float* rare, float* usual, const float* x) { *slot = x[0] > 50 ? rare : usual; }

KERNEL chooses_from_table(float** slot, float* const* table, const float* x) { *slot = table[x[0] > 50]; }

KERNEL stores_through_table(float** const* slots, float* rare) { *slots[threadIdx.x] = rare; }

KERNEL exchanges(unsigned long long* slot, float* rare) {
  atomicExch(slot, reinterpret_cast<uintptr_t>(rare));
}

KERNEL stores_bytes(char* slot, float* rare) { memcpy(slot, &rare, sizeof(rare)); }

KERNEL stores_through_shared(float** slot, float* rare) {
  __shared__ float* rows[32];
  rows[threadIdx.x] = rare + threadIdx.x;
  __syncthreads();
  slot[threadIdx.x] = rows[31 - threadIdx.x];
}

KERNEL stores_through_stack(float** slot, float* rare, float* usual, int choice) {
  float* volatile stack[2] = {rare, usual};
  *slot = stack[choice];
}

__device__ float fallback[4];
__device__ float* current;

KERNEL stores_in_variable(float* usual, const float* x) { current = x[0] > 50 ? fallback : usual; }

KERNEL computes(float* y, const float* x, const int64_t* index) {
  y[index[threadIdx.x]] = x[threadIdx.x] * 2;
}

#ifdef __CUDA_ARCH_FEAT_SM90_ALL
KERNEL aims_map(CUtensorMap* map, float* rare) {
  asm volatile("tensormap.replace.tile.global_address.global.b1024.b64 [%0], %1;" ::"l"(map), "l"(rare));
}

KERNEL aims_map_in_shared(CUtensorMap* map, float* rare) {
  __shared__ alignas(128) CUtensorMap staged;
  const auto address = static_cast<uint32_t>(__cvta_generic_to_shared(&staged));
  asm volatile("tensormap.replace.tile.global_address.shared::cta.b1024.b64 [%0], %1;" ::"r"(address),
               "l"(rare));
  asm volatile(
      "tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned [%0], [%1], "
      "128;" ::"l"(map),
      "r"(address));
}

KERNEL stores_by_map(const CUtensorMap* map, float* rare) {
  __shared__ alignas(128) float* volatile rows[32];
  rows[threadIdx.x] = rare;
  asm volatile("cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [%0, {%1}], [%2];" ::"l"(map), "r"(0),
               "r"(static_cast<uint32_t>(__cvta_generic_to_shared(const_cast<float**>(rows)))));
}
#endif
