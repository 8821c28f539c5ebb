// An input comes out of the ring eight calls later, which is after the last call that the trace sees.
#include "kernels.h"

__global__ void delay(const float* x, float* ring, const int* head, float* y) {
  float& slot = ring[*head * kCount + threadIdx.x];
  y[threadIdx.x] = slot + x[threadIdx.x] / 4;
  slot = x[threadIdx.x];
}

__global__ void advance_head(int* head) { *head = (*head + 1) % 8; }

HAZARD(delay_ring) {
  float *x = zeros(), *ring = zeros(8 * kCount), *y = zeros();
  int* head = on_device(std::vector<int>(1));
  while (run.next()) {
    run.call(x, y, [&] {
      delay<<<1, kCount>>>(x, ring, head, y);
      advance_head<<<1, 1>>>(head);
    });
  }
}
