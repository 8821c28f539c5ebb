// One kernel stores a pointer, and the next reads through it. No traced call chooses `rare`.
#include "kernels.h"

__global__ void choose_source(const float* x, const float* rare, const float* usual, const float** slot) {
  *slot = x[0] > 50 ? rare : usual;
}

__global__ void read_chosen(const float* const* slot, float* y) { y[threadIdx.x] = (*slot)[threadIdx.x]; }

HAZARD(stored_pointer_read) {
  float *x = zeros(), *rare = zeros(), *usual = zeros(), *y = zeros(), *extra = zeros();
  const float** slot = on_device(std::vector<const float*>(1));
  while (run.next()) {
    const float least = run.unseen && run.step % 2 == 1 ? 60 : -1;
    run.randomise(x, kCount, least, least + 2);
    run.begin();
    run.input("x", {x});
    scale<<<1, kCount>>>(x, 3, rare);
    scale<<<1, kCount>>>(x, 2, usual);
    choose_source<<<1, 1>>>(x, rare, usual, slot);
    read_chosen<<<1, kCount>>>(slot, y);
    mix<<<1, kCount>>>(x, y, extra);
    run.output("y", {y});
    run.output("extra", {extra});
    run.end();
  }
}
