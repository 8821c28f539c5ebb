// A step with module variables, a guard, an unused kernel, and a block that fits only with few registers.
#include <leapp/annotate.h>

#include <cassert>
#include <cstdint>
#include <vector>

constexpr int kCount = 1024;
constexpr int kHeld = 96;

__constant__ float gains[4];
static __device__ int calls = 10;

__global__ void mix(const float* x, float* y) {
  assert(blockDim.x == kCount);
  float held[kHeld];
#pragma unroll
  for (int i = 0; i < kHeld; ++i) held[i] = x[(threadIdx.x + i) % kCount];
  __syncthreads();
  for (int round = 0; round < calls % 3 + 1; ++round) {
#pragma unroll
    for (int i = 0; i < kHeld; ++i) held[i] = fmaf(held[(i + 7) % kHeld], gains[i % 4], held[i]);
  }
  float total = 0;
#pragma unroll
  for (int i = 0; i < kHeld; ++i) total = fmaxf(total, held[i]);
  y[threadIdx.x] = total;
}

__global__ void count_call(const float* y, int* finite) {
  ++calls;
  *finite = isfinite(*y);
}

__global__ void unused() { calls = 0; }

int main() {
  float *x = nullptr, *y = nullptr;
  int* finite = nullptr;
  const float values[4] = {0.5F, -0.25F, 0.125F, 1};
  cudaMalloc(&x, kCount * sizeof(float));
  cudaMalloc(&y, kCount * sizeof(float));
  cudaMalloc(&finite, sizeof(int));
  cudaMemcpyToSymbol(gains, values, sizeof values);
  const int64_t shape = kCount;
  for (int call = 0; call < 8; ++call) {
    std::vector<float> input(kCount);
    for (int i = 0; i < kCount; ++i) input[i] = static_cast<float>((i * 7 + call * 13) % 101);
    cudaMemcpy(x, input.data(), kCount * sizeof(float), cudaMemcpyHostToDevice);
    leapp_begin("step");
    leapp_input("step", "x", x, LEAPP_FLOAT32, 1, &shape, nullptr);
    mix<<<1, kCount>>>(x, y);
    count_call<<<1, 1>>>(y, finite);
    int verdict = 0;
    if (cudaMemcpy(&verdict, finite, sizeof verdict, cudaMemcpyDeviceToHost) != cudaSuccess) return 1;
    if (cudaGetLastError() != cudaSuccess || verdict != 1) return 2;
    leapp_output("step", "y", y, LEAPP_FLOAT32, 1, &shape, nullptr);
    leapp_end("step");
  }
}
