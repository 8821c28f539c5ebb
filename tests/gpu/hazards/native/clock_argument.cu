// The time is an argument.
#include <chrono>

#include "kernels.h"

HAZARD(clock_argument) {
  float *x = zeros(), *y = zeros();
  const auto start = std::chrono::steady_clock::now();
  while (run.next()) {
    const std::chrono::duration<float> seconds = std::chrono::steady_clock::now() - start;
    run.call(x, y, [&] { scale<<<1, kCount>>>(x, seconds.count(), y); });  // refused here
  }
}
