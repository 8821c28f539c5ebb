// A step counter that matters only after call 100 is one member of a large parameter.
#include "kernels.h"

struct Settings {
  float gains[30];
  int step;
};

__global__ void with_settings(const float* x, Settings settings, float* y) {
  y[threadIdx.x] = x[threadIdx.x] * (settings.step > 100 ? settings.gains[0] : settings.gains[29]);
}

HAZARD(late_counter_in_struct) {
  float *x = zeros(), *y = zeros();
  Settings settings{};
  memcpy(settings.gains, weights(30).data(), sizeof settings.gains);
  for (; run.next(); ++settings.step) run.call(x, y, [&] { with_settings<<<1, kCount>>>(x, settings, y); });
}
