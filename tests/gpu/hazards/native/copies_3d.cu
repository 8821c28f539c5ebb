// Boxes are copied between kernels, from and to offsets in volumes of different shapes.
#include "kernels.h"

HAZARD(copies_3d) {
  float *x = zeros(), *t = zeros(), *y = zeros();
  std::vector<float> host = weights();
  cudaMemcpy3DParms box{};
  box.srcPtr = {x, 32, 32, 8};  // 8 x 8 x 4 floats
  box.dstPtr = {t, 64, 64, 4};  // 16 x 4 x 4
  box.srcPos = {4, 2, 1};
  box.dstPos = {24, 1, 0};
  box.extent = {20, 3, 3};
  box.kind = cudaMemcpyDeviceToDevice;
  cudaMemcpy3DParms upload = box;
  upload.srcPtr.ptr = host.data();
  upload.dstPos = {0, 0, 1};
  upload.kind = cudaMemcpyHostToDevice;
  while (run.next()) {
    run.call(x, y, [&] {
      scale<<<1, kCount>>>(x, 2, t);
      CHECK(cudaMemcpy3DAsync(&box));
      CHECK(cudaMemcpy3D(&upload));
      mix<<<1, kCount>>>(t, x, y);
    });
  }
}
