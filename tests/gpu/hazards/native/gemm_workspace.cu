// A product that is so deep and narrow that cuBLAS splits it, and adds the parts up in its workspace.
#include <cublas_v2.h>

#include "kernels.h"

#define CUBLAS(function, ...) CALL_IN("libcublas.so.13", function, __VA_ARGS__)

HAZARD(gemm_workspace) {
  constexpr int kSide = 16, kDepth = 8192, kWorkspaceFloats = 1 << 20;
  float *x = zeros(kSide * kDepth), *w = on_device(weights(kSide * kDepth)), *y = zeros(kSide * kSide);
  const float one = 1, zero = 0;
  cublasHandle_t cublas = nullptr;
  CUBLAS(cublasCreate, &cublas);
  CUBLAS(cublasSetWorkspace, cublas, zeros(kWorkspaceFloats), kWorkspaceFloats * sizeof(float));
  run.steps = 8;
  while (run.next()) {
    run.randomise(x, kSide * kDepth);
    run.begin();
    run.input("x", {x, {kSide, kDepth}});
    CUBLAS(cublasSgemm, cublas, CUBLAS_OP_T, CUBLAS_OP_N, kSide, kSide, kDepth, &one, w, kDepth, x, kDepth,
           &zero, y, kSide);
    run.output("y", {y, {kSide, kSide}});
    run.end();
  }
}
