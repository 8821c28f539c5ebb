// `h[done] = 0` on declared state, between calls.
#include "kernels.h"

__global__ void reset_done(const float* done, float* h) {
  if (done[threadIdx.x] != 0) h[threadIdx.x] = 0;
}

HAZARD(episode_reset) {
  float *x = zeros(), *h = on_device(weights()), *done = zeros(), *y = zeros();
  while (run.next()) {
    std::vector<float> ended = run.values();
    for (float& value : ended) value = run.step % 3 == 2 && value > 0;
    copy_now(done, ended.data(), kBytes);
    reset_done<<<1, kCount>>>(done, h);
    run.note_reset("h", {done});
    run.call(x, y, [&] {
      run.state("h", {h});
      mix<<<1, kCount>>>(x, h, h);
      scale<<<1, kCount>>>(h, 2, y);
    });
  }
}
