// A kernel writes through a stored pointer unless it is null, as it is in every traced call.
#include "kernels.h"

__global__ void choose_target(const float* x, float* rare, float** slot) {
  *slot = x[0] > 50 ? rare : nullptr;
}

__global__ void write_chosen(const float* x, float* const* slot) {
  if (*slot != nullptr) (*slot)[threadIdx.x] = x[threadIdx.x];
}

HAZARD(stored_pointer_write) {
  float *x = zeros(), *rare = on_device(weights()), *scaled = zeros(), *y = zeros(), *extra = zeros();
  float** slot = on_device(std::vector<float*>(1));
  while (run.next()) {
    const float least = run.unseen && run.step % 2 == 1 ? 60 : -1;
    run.randomise(x, kCount, least, least + 2);
    run.begin();
    run.input("x", {x});
    choose_target<<<1, 1>>>(x, rare, slot);
    write_chosen<<<1, kCount>>>(x, slot);
    scale<<<1, kCount>>>(rare, 2, scaled);
    mix<<<1, kCount>>>(x, scaled, y);
    mix<<<1, kCount>>>(x, y, extra);
    run.output("y", {y});
    run.output("extra", {extra});
    run.end();
  }
}
