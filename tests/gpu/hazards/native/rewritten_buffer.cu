// Other code rewrites an undeclared buffer between calls.
#include "kernels.h"

HAZARD(rewritten_buffer) {
  float *x = zeros(), *goal = zeros(), *y = zeros();
  while (run.next()) {
    run.randomise(goal);
    run.call(x, y, [&] { mix<<<1, kCount>>>(x, goal, y); });
  }
}
