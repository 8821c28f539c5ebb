// A kernel waits for a flag that a later launch, on another stream, sets. It gives up rather than hang the
// GPU.
#include "kernels.h"

__global__ void wait_for_flag(volatile int* flag, const float* x, float* y) {
  constexpr long long kPatienceCycles = 12'000'000'000;  // six seconds at 2 GHz
  const long long start = clock64();
  while (*flag == 0 && clock64() - start < kPatienceCycles) __nanosleep(1000);
  y[threadIdx.x] = x[threadIdx.x] + *flag;
}

__global__ void set_flag(volatile int* flag) { *flag = 1; }

HAZARD(spinning_kernel) {
  float *x = zeros(), *y = zeros();
  int* flag = on_device(std::vector<int>(1));
  const cudaStream_t waiter = new_stream(), setter = new_stream();
  set_flag<<<1, 1>>>(flag);  // loading it later would wait for the spinning kernel
  while (run.next()) {
    CHECK(cudaMemset(flag, 0, sizeof(int)));
    run.call(x, y, [&] {
      wait_for_flag<<<1, kCount, 0, waiter>>>(flag, x, y);
      set_flag<<<1, 1, 0, setter>>>(flag);
      CHECK(cudaDeviceSynchronize());
    });
  }
}
