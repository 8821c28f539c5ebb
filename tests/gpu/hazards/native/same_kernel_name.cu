// Two NVRTC modules, each with a different kernel `k`. One is loaded as a cubin, the other as PTX.
#include <cuda.h>
#include <nvrtc.h>

#include "kernels.h"

#define NVRTC(function, ...) CALL_IN("libnvrtc.so.13", function, __VA_ARGS__)

static CUfunction compile_k(const std::string& result, bool as_ptx) {
  const std::string source =
      "extern \"C\" __global__ void k(const float* in, float* out) {"
      "  float v = in[threadIdx.x]; out[threadIdx.x] = " +
      result + "; }";
  cudaDeviceProp gpu{};
  CHECK(cudaGetDeviceProperties(&gpu, 0));
  const std::string target = "-arch=sm_" + std::to_string(gpu.major * 10 + gpu.minor);
  const char* options[] = {target.c_str()};
  nvrtcProgram program = nullptr;
  NVRTC(nvrtcCreateProgram, &program, source.c_str(), "k.cu", 0, nullptr, nullptr);
  NVRTC(nvrtcCompileProgram, program, 1, options);
  std::vector<char> image(1 << 20);
  if (as_ptx) NVRTC(nvrtcGetPTX, program, image.data());
  if (!as_ptx) NVRTC(nvrtcGetCUBIN, program, image.data());
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  DRIVER(cuModuleLoadData, &module, image.data());
  DRIVER(cuModuleGetFunction, &function, module, "k");
  return function;
}

HAZARD(same_kernel_name) {
  float *x = zeros(), *t = zeros(), *y = zeros();
  const CUfunction first = compile_k("v + 3", false), second = compile_k("v * v", true);
  void *x_to_t[] = {&x, &t}, *t_to_y[] = {&t, &y};
  while (run.next()) {
    run.call(x, y, [&] {
      DRIVER(cuLaunchKernel, first, 1, 1, 1, kCount, 1, 1, 0, nullptr, x_to_t, nullptr);
      DRIVER(cuLaunchKernel, second, 1, 1, 1, kCount, 1, 1, 0, nullptr, t_to_y, nullptr);
    });
  }
}
