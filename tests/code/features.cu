// Kernels that use special hardware or the device runtime. effects_test.cpp has what each one does.
#include <cuda.h>
#include <mma.h>

#include <cstdint>

#define KERNEL extern "C" __global__ void

KERNEL samples_texture(float* out, cudaTextureObject_t texture) { *out = tex2D<float>(texture, 0.5F, 0.5F); }

KERNEL may_sample_texture(float* out, const float* in, cudaTextureObject_t texture) {
  *out = texture != 0 ? tex2D<float>(texture, 0.5F, 0.5F) : *in;
}

KERNEL writes_surface(cudaSurfaceObject_t surface) { surf2Dwrite(1.0F, surface, 0, 0); }

__device__ float twice(float x) { return x * 2; }
__device__ float squared(float x) { return x * x; }
__device__ float (*functions[2])(float) = {twice, squared};

KERNEL calls_pointer(float* x, int which) { *x = functions[which](*x); }

KERNEL allocates(void** out) { *out = malloc(16); }

KERNEL multiplies_tiles(float* out, const half* a, const half* b) {
  using namespace nvcuda::wmma;
  fragment<matrix_a, 16, 16, 16, half, row_major> left;
  fragment<matrix_b, 16, 16, 16, half, col_major> right;
  fragment<accumulator, 16, 16, 16, float> total;
  fill_fragment(total, 0);
  load_matrix_sync(left, a, 16);
  load_matrix_sync(right, b, 16);
  mma_sync(total, left, right, total);
  store_matrix_sync(out, total, 16, mem_row_major);
}

__device__ uint32_t shared_address(const void* pointer) { return __cvta_generic_to_shared(pointer); }

#if __CUDA_ARCH__ >= 800
KERNEL copies_async(float* const* table) {
  __shared__ float* rows[32];
  asm volatile(
      "cp.async.ca.shared.global [%0], [%1], 8; cp.async.wait_all;" ::"r"(shared_address(rows + threadIdx.x)),
      "l"(table + threadIdx.x)
      : "memory");
  __syncthreads();
  *rows[0] = 1;
}
#endif

#if __CUDA_ARCH__ >= 900
__shared__ alignas(128) float tile[256];
__shared__ uint64_t barrier;

KERNEL copies_bulk(float* out, const float* in) {
  asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(shared_address(&barrier)));
  asm volatile("cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes [%0], [%1], 1024, [%2];" ::"r"(
                   shared_address(tile)),
               "l"(in), "r"(shared_address(&barrier)));
  asm volatile(
      "{.reg .pred done; mbarrier.arrive.expect_tx.shared.b64 _, [%0], 1024;\n"
      "wait: mbarrier.try_wait.parity.shared.b64 done, [%0], 0; @!done bra wait;}" ::"r"(
          shared_address(&barrier)));
  asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 1024;" ::"l"(out),
               "r"(shared_address(tile)));
  asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;");
}

KERNEL sums_bulk(float* out) {
  asm volatile("cp.reduce.async.bulk.global.shared::cta.bulk_group.add.f32 [%0], [%1], 1024;" ::"l"(out),
               "r"(shared_address(tile)));
}

__device__ void store_tile(const CUtensorMap* map) {
  asm volatile("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, %1}], [%2];" ::"l"(map),
               "r"(blockIdx.x), "r"(shared_address(tile)));
}

KERNEL copies_tensor(const __grid_constant__ CUtensorMap out, const __grid_constant__ CUtensorMap in) {
  asm volatile(
      "cp.async.bulk.tensor.2d.shared::cta.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %2}], [%3];" ::
          "r"(shared_address(tile)),
      "l"(&in), "r"(blockIdx.x), "r"(shared_address(&barrier)));
  store_tile(&out);
}

KERNEL stores_tensor_by_pointer(const CUtensorMap* out) { store_tile(out); }

KERNEL sums_tensor(const CUtensorMap* out) {
  asm volatile(
      "cp.reduce.async.bulk.tensor.1d.global.shared::cta.add.bulk_group [%0, {%1}], [%2];" ::"l"(out),
      "r"(blockIdx.x), "r"(shared_address(tile)));
}
#endif

extern "C" __global__ void stamps_time(long long* y) { *y = clock64(); }

extern "C" __global__ void stamps_global_time(unsigned long long* y) {
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(*y));
}

extern "C" __global__ void stamps_place(unsigned int* y) { asm volatile("mov.u32 %0, %%smid;" : "=r"(*y)); }
