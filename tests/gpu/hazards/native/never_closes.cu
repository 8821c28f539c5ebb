// The marker that closes the call is missing.
#include "kernels.h"

HAZARD(never_closes) {
  float *x = zeros(), *y = zeros();
  while (run.next()) {
    run.randomise(x);
    run.begin();
    run.input("x", {x});
    mix<<<1, kCount>>>(x, x, y);
    run.output("y", {y});
  }
}
