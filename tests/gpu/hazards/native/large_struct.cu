// One parameter of 4 KB, with a pointer at each end and a table that is indexed at run time.
#include "kernels.h"

struct LargeStruct {
  const float* x;
  float table[1020];
  float* y;
};
static_assert(sizeof(LargeStruct) == 4096);

__global__ void take_large(LargeStruct p) {
  p.y[threadIdx.x] = p.x[threadIdx.x] * p.table[threadIdx.x] + p.table[1019 - threadIdx.x];
}

HAZARD(large_struct) {
  float *x = zeros(), *y = zeros();
  LargeStruct parameter{x, {}, y};
  memcpy(parameter.table, weights(1020).data(), sizeof parameter.table);
  while (run.next()) run.call(x, y, [&] { take_large<<<1, kCount>>>(parameter); });
}
