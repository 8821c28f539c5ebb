// Three kernels with shared memory, a jump table, and functions both inlined and called.
#define KERNEL extern "C" __global__ void

extern "C" __device__ __noinline__ float for_all(float x) { return x * 2 + 1 / x; }
extern "C" __device__ __noinline__ float for_the_last(float x) { return x * 3; }
__device__ inline float inlined(float x) { return x * x + sqrtf(x); }

__device__ inline float exchanged(float x, int from) {
  __shared__ float values[64];
  values[threadIdx.x] = inlined(x);
  __syncthreads();
  return values[from];
}

KERNEL first(float* x) { *x = for_all(exchanged(*x, 3)); }

KERNEL middle(float* x, int which) {
  *x = for_all(exchanged(*x, which));
  switch (which) {
    case 1: *x = x[3]; break;
    case 2: *x = 1 / *x; break;
    case 3: x[4] = 2; break;
    case 4: x[5] = x[7]; break;
    case 5: x[9] = x[11] * 1.2345;
  }
}

KERNEL last(double* x) { *x = 1 / for_the_last(for_all(*x)); }
