// Outputs that are a changed input, an untouched input, one buffer twice, a constant, and empty.
#include "kernels.h"

HAZARD(aliased_ports) {
  float *a = zeros(), *b = zeros(), *y = zeros(), *table = on_device(weights());
  while (run.next()) {
    run.randomise(a);
    run.randomise(b);
    run.begin();
    run.input("a", {a});
    run.input("b", {b});
    run.input("nothing", {nullptr, {0, 3}});
    mix<<<1, kCount>>>(a, b, y);
    scale<<<1, kCount>>>(a, 3, a);
    run.output("changed", {a});
    run.output("untouched", {b});
    run.output("once", {y});
    run.output("twice", {y});
    run.output("constant", {table});
    run.output("empty", {nullptr, {4, 0}});
    run.end();
  }
}
