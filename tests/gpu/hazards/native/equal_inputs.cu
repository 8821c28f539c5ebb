// Every call has the same input.
#include "kernels.h"

HAZARD(equal_inputs) {
  float *x = on_device(weights()), *y = zeros();
  while (run.next()) {
    run.begin();
    run.input("x", {x});
    mix<<<1, kCount>>>(x, x, y);
    run.output("y", {y});
    run.end();
  }
}
