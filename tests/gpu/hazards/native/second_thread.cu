// A new host thread does the middle of each call, on its own stream.
#include <thread>

#include "kernels.h"

HAZARD(second_thread) {
  float *x = zeros(), *t = zeros(), *u = zeros(), *y = zeros();
  while (run.next()) {
    run.call(x, y, [&] {
      scale<<<1, kCount>>>(x, 2, t);
      CHECK(cudaStreamSynchronize(nullptr));
      std::thread{[&] {
        mix<<<1, kCount, 0, cudaStreamPerThread>>>(t, x, u);
        CHECK(cudaStreamSynchronize(cudaStreamPerThread));
      }}.join();
      mix<<<1, kCount>>>(u, t, y);
    });
  }
}
