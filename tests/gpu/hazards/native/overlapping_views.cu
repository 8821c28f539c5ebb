// Two inputs overlap in one buffer. The call writes through one, then reads through the other.
#include "kernels.h"

HAZARD(overlapping_views) {
  float *storage = zeros(2 * kCount), *y = zeros();
  float *low = storage + 5, *high = storage + 105;
  while (run.next()) {
    run.randomise(storage, 2 * kCount);
    run.begin();
    run.input("low", {low});
    run.input("high", {high});
    scale<<<1, kCount>>>(low, 3, low);
    mix<<<1, kCount>>>(high, high, y);
    run.output("y", {y});
    run.end();
  }
}
