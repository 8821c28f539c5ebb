// The region runs once.
#include "kernels.h"

HAZARD(runs_once) {
  float *x = zeros(), *y = zeros();
  run.call(x, y, [&] { mix<<<1, kCount>>>(x, x, y); });
}
