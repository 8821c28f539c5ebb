// A gather touches the first four rows of a table while tracing, and any of its 4,096 later.
#include "kernels.h"

__global__ void gather(const float* rows, const float* table, float* y) {
  y[threadIdx.x] = table[static_cast<int>(rows[threadIdx.x]) * 64 + threadIdx.x % 64];
}

HAZARD(gather_rows) {
  float *rows = zeros(), *table = on_device(weights(4096 * 64)), *y = zeros();
  while (run.next()) {
    run.randomise(rows, kCount, 0, run.unseen ? 4095 : 3.9f);
    run.begin();
    run.input("rows", {rows});
    gather<<<1, kCount>>>(rows, table, y);
    run.output("y", {y});
    run.end();
  }
}
