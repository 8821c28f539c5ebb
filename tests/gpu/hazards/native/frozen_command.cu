// A command that is undeclared, and that nothing changes while tracing.
#include "kernels.h"

HAZARD(frozen_command) {
  float *x = zeros(), *command = on_device(weights()), *y = zeros();
  const int64_t shape[] = {kCount};
  leapp_register_buffer("hazard", "command", command, LEAPP_FLOAT32, 1, shape, nullptr);
  while (run.next()) run.call(x, y, [&] { mix<<<1, kCount>>>(x, command, y); });
}
