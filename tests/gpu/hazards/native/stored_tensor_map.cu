// One kernel puts an address in a tensor map, and the next loads through the map. No traced call chooses
// `rare`. It is compiled for sm_90a alone.
#include <cuda.h>

#include "kernels.h"

__global__ void aim_map(const float* x, const float* rare, const float* usual, CUtensorMap* map) {
  asm volatile("tensormap.replace.tile.global_address.global.b1024.b64 [%0], %1;" ::"l"(map),
               "l"(x[0] > 50 ? rare : usual)
               : "memory");
  asm volatile("fence.proxy.tensormap::generic.release.gpu;" ::: "memory");
}

__global__ void load_through_map(const CUtensorMap* map, float* y) {
  __shared__ alignas(128) float tile[kCount];
  __shared__ uint64_t arrival;
  const auto target = static_cast<uint32_t>(__cvta_generic_to_shared(tile));
  const auto barrier = static_cast<uint32_t>(__cvta_generic_to_shared(&arrival));
  if (threadIdx.x == 0) {
    asm volatile("mbarrier.init.shared.b64 [%0], 1; fence.proxy.async;" ::"r"(barrier) : "memory");
    asm volatile("fence.proxy.tensormap::generic.acquire.gpu [%0], 128;" ::"l"(map) : "memory");
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(barrier), "n"(kCount * 4)
                 : "memory");
    asm volatile(
        "cp.async.bulk.tensor.1d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2}], "
        "[%3];" ::"r"(target),
        "l"(map), "r"(0), "r"(barrier)
        : "memory");
  }
  __syncthreads();
  asm volatile(
      "{.reg .pred done; wait: mbarrier.try_wait.parity.shared.b64 done, [%0], 0; @!done bra wait;}" ::"r"(
          barrier)
      : "memory");
  y[threadIdx.x] = tile[threadIdx.x];
}

HAZARD(stored_tensor_map) {
  float *x = zeros(), *rare = zeros(), *usual = zeros(), *y = zeros(), *extra = zeros();
  const cuuint64_t size = kCount, unused_stride = kBytes;
  const cuuint32_t box = kCount, step = 1;
  CUtensorMap on_host{};
  DRIVER(cuTensorMapEncodeTiled, &on_host, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 1, usual, &size, &unused_stride,
         &box, &step, CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_NONE,
         CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  auto* map = reinterpret_cast<CUtensorMap*>(zeros(sizeof on_host / sizeof(float)));
  copy_now(map, &on_host, sizeof on_host);
  while (run.next()) {
    const float least = run.unseen && run.step % 2 == 1 ? 60 : -1;
    run.randomise(x, kCount, least, least + 2);
    run.begin();
    run.input("x", {x});
    scale<<<1, kCount>>>(x, 3, rare);
    scale<<<1, kCount>>>(x, 2, usual);
    aim_map<<<1, 1>>>(x, rare, usual, map);
    load_through_map<<<1, kCount>>>(map, y);
    mix<<<1, kCount>>>(x, y, extra);
    run.output("y", {y});
    run.output("extra", {extra});
    run.end();
  }
}
