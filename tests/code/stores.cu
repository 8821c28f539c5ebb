// Kernels that differ in where they store. effects_test.cpp has what each one does.
#include <cuda_fp16.h>

#include <cassert>
#include <cstdint>
#include <cstdio>

#define KERNEL extern "C" __global__ void

KERNEL add(float* out, const float* a, const float* b, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) out[i] = a[i] + b[i];
}

KERNEL unused_parameters(float* out, const float*, char, short used, double) { out[threadIdx.x] = used; }

KERNEL clamp_in_place(float* x, float limit) {
  if (x[threadIdx.x] > limit) x[threadIdx.x] = limit;
}

KERNEL raise_flag(int* flag, const float* x, float limit) {
  if (x[threadIdx.x] > limit) *flag = 1;
}

// The compiler reuses one register pair for all the addresses, under a predicate for each element.
KERNEL unrolled(float* out, const float* a, const float* b, int count) {
  float values[4] = {};
#pragma unroll
  for (int step = 0; step < 4; ++step) {
    const int i = threadIdx.x + step * 128;
    if (i < count) values[step] = a[i] * b[i];
  }
#pragma unroll
  for (int step = 0; step < 4; ++step) {
    const int i = threadIdx.x + step * 128;
    if (i < count) out[i] = values[step];
  }
}

KERNEL wide_copy(float4* out, const float4* in) { out[threadIdx.x] = in[threadIdx.x]; }

KERNEL scatter(float* out, const int* index, const float* x) { out[index[threadIdx.x]] = x[threadIdx.x]; }

KERNEL scatter_long(float* out, const int64_t* index, int64_t stride) {
  out[index[threadIdx.x] * stride] = 1;
}

KERNEL scatter_bytes(char* out, const int* index) { out[index[threadIdx.x]] = 1; }

KERNEL scatter_long_bytes(char* out, const int64_t* offsets) { out[offsets[threadIdx.x]] = 1; }

KERNEL gather(float* out, const int64_t* index, const float* table) {
  out[threadIdx.x] = table[index[threadIdx.x]];
}

KERNEL selected(float* a, float* b, const int* choice) { (choice[threadIdx.x] ? a : b)[threadIdx.x] = 1; }

KERNEL swapped(float* a, float* b, int steps) {
#pragma unroll 1
  for (int step = 0; step < steps; ++step) {
    b[threadIdx.x] = a[threadIdx.x + 1];
    float* next = a;
    a = b;
    b = next;
  }
}

KERNEL begin_end(float* begin, float* end) {
#pragma unroll 1
  for (float* item = begin + threadIdx.x; item < end; item += blockDim.x) *item = 0;
}

KERNEL aligned_up(char* bytes) {
  reinterpret_cast<int*>((reinterpret_cast<uintptr_t>(bytes) + 15) & ~uintptr_t{15})[threadIdx.x] = 0;
}

KERNEL aligned_by_shifts(char* bytes, int bits) {
  reinterpret_cast<int*>(reinterpret_cast<uintptr_t>(bytes) >> bits << bits)[threadIdx.x] = 0;
}

KERNEL aligned_by_division(char* bytes, uint64_t size, uint64_t offset) {
  *reinterpret_cast<char*>(reinterpret_cast<uintptr_t>(bytes) / size * (size - 1) + offset) = 0;
}

KERNEL offset_by_alignment(float* out, const float* in) {
  const int skipped = reinterpret_cast<uintptr_t>(in) % 16 / sizeof(float);
  out[threadIdx.x - skipped] = in[threadIdx.x - skipped];
}

struct Strides {
  uint32_t each[4];
};

KERNEL strided(float* out, Strides strides) {
  out[uint64_t{threadIdx.x} * strides.each[1] + uint64_t{threadIdx.y} * strides.each[3]] = 1;
}

KERNEL address_as_data(uint64_t* out, uint64_t value) { out[threadIdx.x] = value; }

KERNEL fixed_address() { *reinterpret_cast<volatile int*>(0x7f0000001000) = 1; }

KERNEL divides(double* out, const double* x, const int64_t* n) {
  out[n[0] / n[1]] = sqrt(x[threadIdx.x] / x[0]);
}

KERNEL checks_and_prints(float* out, const float* x) {
  assert(x[0] > 0);
  if (x[1] > 0) printf("%f\n", x[1]);
  out[threadIdx.x] = 1;
}

KERNEL switches(float* a, float* b, float* c, const int* choice) {
  switch (choice[threadIdx.x]) {
    case 0: a[0] = 1; break;
    case 1: a[1] = __sinf(a[2]); break;
    case 2: b[0] = 2; break;
    case 3: b[1] = __expf(a[3]); break;
    case 4: c[0] = 3; break;
    case 5: a[4] *= a[5]; break;
    case 6: b[2] = a[6] + a[7]; break;
    case 7: c[1] = __logf(a[8]); break;
    case 8: c[2] = a[9]; break;
    default: break;
  }
}

KERNEL counts(int* bins, const int* x) { atomicAdd(&bins[x[threadIdx.x]], 1); }

KERNEL sums(float* total, const float* x) { atomicAdd(total, x[threadIdx.x]); }

KERNEL sums_halves(__half2* total, const __half2* x) { atomicAdd(total, x[threadIdx.x]); }

KERNEL sums_in_shared(float* out, const float* x) {
  __shared__ float total;
  total = 0;
  __syncthreads();
  atomicAdd(&total, x[threadIdx.x]);
  __syncthreads();
  *out = total;
}

KERNEL sums_by_swapping(int* total, const float* x) {
  int seen = *total;
  int assumed = 0;
  do {
    assumed = seen;
    seen = atomicCAS(total, assumed, __float_as_int(__int_as_float(assumed) + x[threadIdx.x]));
  } while (seen != assumed);
}

KERNEL waits(float* out, const volatile int* flag) {
  while (*flag == 0) {
  }
  *out = 1;
}

KERNEL waits_atomically(float* out, int* flag) {
  while (atomicAdd(flag, 0) == 0) {
  }
  *out = 1;
}

KERNEL draws_tickets(float* list, int* length, int count, int room) {
  for (int i = static_cast<int>(threadIdx.x); i < count; i += static_cast<int>(blockDim.x)) {
    const int place = atomicAdd(length, 1);
    if (place >= room) break;
    list[place] = 1;
  }
}

KERNEL locks(float* out, int* lock) {
  while (atomicCAS(lock, 0, 1) != 0) {
  }
  *out += 1;
  __threadfence();
  atomicExch(lock, 0);
}

KERNEL waits_through_shared(float* out, int* flag) {
  __shared__ int seen;
  do {
    __syncthreads();
    if (threadIdx.x == 0) seen = atomicAdd(flag, 0);
    __syncthreads();
  } while (seen == 0);
  *out = 1;
}

KERNEL waits_by_vote(float* out, const volatile int* flags) {
  while (__syncthreads_or(flags[threadIdx.x] == 0)) {
  }
  *out = 1;
}

KERNEL last_block_finishes(float* out, int* arrived, int count) {
  __shared__ float partial[32];
  partial[threadIdx.x] = out[threadIdx.x];
  __syncthreads();
  for (int i = 0; i < count && partial[i] > 0; ++i) out[i] = 0;
  __syncthreads();
  if (threadIdx.x == 0) partial[0] = atomicAdd(arrived, 1);
  __syncthreads();
  if (partial[0] == gridDim.x - 1) *out = 1;
}

KERNEL reads_volatile(float* out, const volatile float* x, int count) {
  float total = 0;
  for (int i = 0; i < count; ++i) total += x[i];
  *out = total;
}
