// The host's step counter is an argument.
#include "kernels.h"

HAZARD(step_argument) {
  float *x = zeros(), *y = zeros();
  while (run.next()) run.call(x, y, [&] { scale<<<1, kCount>>>(x, run.step + 1, y); });
}
