// Ports that run backwards, are transposed, repeat one row, or skip elements.
#include "kernels.h"

HAZARD(strided_views) {
  float *a = zeros(), *b = zeros(), *c = zeros(16), *y = zeros();
  while (run.next()) {
    run.randomise(a);
    run.randomise(b);
    run.randomise(c, 16);
    run.begin();
    run.input("reversed", {a + kCount - 1, {kCount}, {-1}});
    run.input("transposed", {b, {32, 8}, {1, 32}});
    run.input("broadcast", {c, {3, 16}, {0, 1}});
    mix<<<1, kCount>>>(a, b, y);
    mix<<<1, 16>>>(c, y, y);
    run.output("flipped", {y + kCount - 16, {16, 16}, {-16, 1}});
    run.output("every_third", {y + 1, {80}, {3}});
    run.end();
  }
}
