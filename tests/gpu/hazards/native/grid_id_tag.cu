// A kernel takes a tag that equals its grid's number for one of its own writes. A graph repeats that number
// in every launch, so a replay would take the last call's writes for this call's.
#include "kernels.h"

__global__ void write_once_for_each_grid(const float* x, uint64_t* tags, float* y) {
  uint64_t grid = 0;
  asm volatile("mov.u64 %0, %%gridid;" : "=l"(grid));
  if (tags[threadIdx.x] != grid + 1) y[threadIdx.x] = x[threadIdx.x];
  tags[threadIdx.x] = grid + 1;
}

HAZARD(grid_id_tag) {
  float *x = zeros(), *y = zeros();
  uint64_t* tags = on_device(std::vector<uint64_t>(kCount));
  while (run.next()) run.call(x, y, [&] { write_once_for_each_grid<<<1, kCount>>>(x, tags, y); });
}
