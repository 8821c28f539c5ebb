// A 1 MB table of pointers, made before the region, leads to the input and to buffers that nothing else
// names.
#include "kernels.h"

constexpr int kTablePointers = (1 << 20) / sizeof(float*);

__global__ void through_table(const float* const* table, float* y) {
  float sum = 0;
  for (int i = threadIdx.x; i < kTablePointers; i += kCount) sum += *table[i];
  y[threadIdx.x] = sum;
}

HAZARD(pointer_table) {
  float *x = zeros(), *y = zeros();
  const float* buffers[] = {x, on_device(weights()), on_device(weights(1000)) + 500};
  std::vector<const float*> pointers(kTablePointers);
  for (int i = 0; i < kTablePointers; ++i) pointers[i] = buffers[i % 3] + i % 251;
  const float* const* table = on_device(pointers);
  while (run.next()) run.call(x, y, [&] { through_table<<<1, kCount>>>(table, y); });
}
