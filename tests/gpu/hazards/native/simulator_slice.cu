// The input is `state[:, 3:7]`, and the output `state[:, 9:11]`, of a simulator that rewrites the rest.
#include "kernels.h"

__global__ void from_columns(const float* in, float* out) {
  const float* row = in + threadIdx.x * 13;
  out[threadIdx.x * 13] = row[0] * row[1];
  out[threadIdx.x * 13 + 1] = row[2] - row[3];
}

HAZARD(simulator_slice) {
  float* state = zeros(kCount * 13);
  while (run.next()) {
    run.randomise(state, kCount * 13);
    run.begin();
    run.input("rotation", {state + 3, {kCount, 4}, {13, 1}});
    from_columns<<<1, kCount>>>(state + 3, state + 9);
    run.output("torque", {state + 9, {kCount, 2}, {13, 1}});
    run.end();
  }
}
