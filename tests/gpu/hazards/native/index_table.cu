// Pairs in a large int32 table spell addresses in the input. Less their bias, they are indices into it.
#include "kernels.h"

constexpr int kTableIndices = 1 << 18;

__global__ void by_index(const int32_t* table, uint32_t low_bias, uint32_t high_bias, const float* x,
                         float* y) {
  float sum = 0;
  for (int i = threadIdx.x; i < kTableIndices; i += kCount) {
    const uint32_t index = table[i] + (i % 2 == 0 ? low_bias : high_bias);
    sum += x[index % kCount] + index;
  }
  y[threadIdx.x] = sum;
}

HAZARD(index_table) {
  float *x = zeros(), *y = zeros();
  const auto address = reinterpret_cast<uint64_t>(x);
  const auto low = static_cast<uint32_t>(address), high = static_cast<uint32_t>(address >> 32);
  std::vector<int32_t> indices(kTableIndices);
  for (int i = 0; i < kTableIndices; ++i)
    indices[i] = static_cast<int32_t>(i % 2 == 0 ? low + i % 61 * 4 : high);
  const int32_t* table = on_device(indices);
  while (run.next()) run.call(x, y, [&] { by_index<<<1, kCount>>>(table, -low, -high, x, y); });
}
