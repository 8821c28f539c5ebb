// Launches through the driver: by function and by kernel handle, with arguments apart and in one buffer.
#include <cuda.h>

#include "kernels.h"

HAZARD(driver_launches) {
  float *x = zeros(), *t = zeros(), *y = zeros();
  CUfunction function = nullptr;
  CUkernel kernel = nullptr;
  CHECK(cudaGetFuncBySymbol(&function, reinterpret_cast<const void*>(scale)));
  CHECK(cudaGetKernel(&kernel, mix));
  struct {
    const float* x;
    float factor;
    float* out;
  } packed{x, 1.5f, t};
  size_t size = sizeof packed;
  void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &packed, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                   CU_LAUNCH_PARAM_END};
  void* arguments[] = {&t, &x, &y};
  const CUlaunchConfig config{1, 1, 1, kCount, 1, 1};
  while (run.next()) {
    run.call(x, y, [&] {
      DRIVER(cuLaunchKernel, function, 1, 1, 1, kCount, 1, 1, 0, nullptr, nullptr, extra);
      DRIVER(cuLaunchKernelEx, &config, reinterpret_cast<CUfunction>(kernel), arguments, nullptr);
    });
  }
}
