// `if step % 3 == 0: replan()`
#include "kernels.h"

HAZARD(periodic_replan) {
  float *x = zeros(), *plan = zeros(), *y = zeros();
  while (run.next()) {
    run.call(x, y, [&] {
      if (run.step % 3 == 0) scale<<<1, kCount>>>(x, 2, plan);
      mix<<<1, kCount>>>(x, plan, y);
    });
  }
}
