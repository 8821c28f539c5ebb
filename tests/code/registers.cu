// A kernel for each special register of PTX. special_registers_test.cpp has the class of each.
#include <cooperative_groups.h>

#include <cstdint>

#define KERNEL extern "C" __global__ void
#define READS(name, text) \
  KERNEL reads_##name(uint32_t* y) { asm volatile("mov.u32 %0, %%" text ";" : "=r"(*y)); }
#define SCALAR(name) READS(name, #name)
#define VECTOR(name) READS(name##_x, #name ".x") READS(name##_y, #name ".y") READS(name##_z, #name ".z")
#define WIDE(name) \
  KERNEL reads_##name(uint64_t* y) { asm volatile("mov.u64 %0, %%" #name ";" : "=l"(*y)); }

// clang-format off
VECTOR(tid) VECTOR(ntid) VECTOR(ctaid) VECTOR(nctaid) SCALAR(laneid) SCALAR(nsmid) SCALAR(nwarpid)
SCALAR(lanemask_eq) SCALAR(lanemask_le) SCALAR(lanemask_lt) SCALAR(lanemask_ge) SCALAR(lanemask_gt)
SCALAR(total_smem_size) SCALAR(dynamic_smem_size) SCALAR(envreg1) SCALAR(envreg2)

SCALAR(smid) SCALAR(warpid) SCALAR(clock) SCALAR(clock_hi) WIDE(clock64) SCALAR(pm0) SCALAR(pm7) WIDE(pm0_64)
WIDE(globaltimer) SCALAR(globaltimer_lo) SCALAR(globaltimer_hi) SCALAR(envreg0) SCALAR(envreg3) SCALAR(envreg31)

WIDE(gridid) READS(gridid_lo, "gridid") WIDE(current_graph_exec)

#if __CUDA_ARCH__ >= 800
SCALAR(reserved_smem_offset_begin) SCALAR(reserved_smem_offset_end) SCALAR(reserved_smem_offset_cap)
SCALAR(reserved_smem_offset_0) SCALAR(reserved_smem_offset_1)
#endif

#if __CUDA_ARCH__ >= 900
VECTOR(clusterid) VECTOR(nclusterid) VECTOR(cluster_ctaid) VECTOR(cluster_nctaid)
SCALAR(cluster_ctarank) SCALAR(cluster_nctarank) SCALAR(aggr_smem_size)
KERNEL reads_is_explicit_cluster(uint32_t* y) { *y = __clusterDimIsSpecified(); }
#endif
// clang-format on

KERNEL synchronises_grid(float* x) {
  x[blockIdx.x] = 1;
  cooperative_groups::this_grid().sync();
  x[gridDim.x + blockIdx.x] = x[0];
}

// With -rdc, this function has a section of its own.
__device__ __noinline__ uint64_t grid_number() {
  uint64_t number = 0;
  asm volatile("mov.u64 %0, %%gridid;" : "=l"(number));
  return number;
}

KERNEL reads_gridid_in_call(uint64_t* y) { *y = grid_number(); }
