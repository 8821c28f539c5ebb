// An argument equals a live address but is only stored. Adding its negation gives zero, unless it is
// relocated.
#include "kernels.h"

__global__ void store_tag(uint64_t tag, uint64_t* tags) { tags[threadIdx.x] = tag; }

__global__ void cancel_tag(const uint64_t* tags, uint64_t negated, const float* x, float* y) {
  y[threadIdx.x] = x[threadIdx.x] + static_cast<float>(tags[threadIdx.x] + negated);
}

HAZARD(address_as_data) {
  float *x = zeros(), *y = zeros();
  uint64_t* tags = on_device(std::vector<uint64_t>(kCount));
  const auto tag = reinterpret_cast<uint64_t>(x);
  while (run.next()) {
    run.call(x, y, [&] {
      store_tag<<<1, kCount>>>(tag, tags);
      cancel_tag<<<1, kCount>>>(tags, -tag, x, y);
    });
  }
}
