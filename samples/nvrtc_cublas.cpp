// A kernel compiled at run time encodes points as Fourier features, and cuBLAS projects those to colours:
//
//   leapp trace -- nvrtc_cublas | leapp export-onnx -o field.onnx
//
// The model holds both kernels, so it runs without NVRTC or cuBLAS.
#include <cublas_v2.h>
#include <leapp/annotate.h>
#include <nvrtc.h>

#include <cstdio>
#include <memory>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

#include "device_array.h"
#include "history.h"
#include "options.h"

namespace {

constexpr int kPoints = 128;
constexpr int kFeatures = 64;
constexpr int kChannels = 16;

constexpr const char* kSource = R"(
// One block for each point, and one thread for each feature.
extern "C" __global__ void encode(const float3* points, const float3* frequencies, float* features) {
  const float3 p = points[blockIdx.x], f = frequencies[threadIdx.x];
  const float phase = p.x * f.x + p.y * f.y + p.z * f.z;
  features[blockIdx.x * blockDim.x + threadIdx.x] = threadIdx.x % 2 ? __sinf(phase) : __cosf(phase);
})";

void check_nvrtc(nvrtcResult status) {
  if (status != NVRTC_SUCCESS) throw std::runtime_error(nvrtcGetErrorString(status));
}

void check_cublas(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) throw std::runtime_error(cublasGetStatusString(status));
}

/// Machine code for the first GPU.
std::vector<char> compile(const char* source) {
  cudaDeviceProp gpu{};
  check(cudaGetDeviceProperties(&gpu, 0), "find a GPU");
  const std::string architecture = "--gpu-architecture=sm_" + std::to_string(gpu.major * 10 + gpu.minor);
  const char* flag = architecture.c_str();

  nvrtcProgram program = nullptr;
  check_nvrtc(nvrtcCreateProgram(&program, source, "encode.cu", 0, nullptr, nullptr));
  const std::unique_ptr<nvrtcProgram, decltype(&nvrtcDestroyProgram)> owner(&program, nvrtcDestroyProgram);
  size_t size = 0;
  if (nvrtcCompileProgram(program, 1, &flag) != NVRTC_SUCCESS) {
    check_nvrtc(nvrtcGetProgramLogSize(program, &size));
    std::string log(size, '\0');
    check_nvrtc(nvrtcGetProgramLog(program, log.data()));
    throw std::runtime_error("cannot compile the kernel:\n" + log);
  }
  check_nvrtc(nvrtcGetCUBINSize(program, &size));
  std::vector<char> cubin(size);
  check_nvrtc(nvrtcGetCUBIN(program, cubin.data()));
  return cubin;
}

void randomise(const DeviceArray& array, std::mt19937& random, float deviation) {
  std::normal_distribution<float> normal(0, deviation);
  std::vector<float> values(array.size());
  for (float& value : values) value = normal(random);
  array.upload(values);
}

class Field {
 public:
  Field() : cubin_(compile(kSource)) {
    cudaLibrary_t library = nullptr;
    check(cudaLibraryLoadData(&library, cubin_.data(), nullptr, nullptr, 0, nullptr, nullptr, 0),
          "load the kernel");
    library_.reset(library);
    check(cudaLibraryGetKernel(&encode_, library, "encode"), "find the kernel");
    cublasHandle_t cublas = nullptr;
    check_cublas(cublasCreate(&cublas));
    cublas_.reset(cublas);

    std::mt19937 random(1);
    randomise(frequencies_, random, 2);
    randomise(weights_, random, 0.1F);
  }

  void evaluate(const DeviceArray& points, const DeviceArray& colours) const {
    const leapp::ScopedCall call("field");
    leapp_input("field", "points", points.data(), LEAPP_FLOAT32, 2, points.shape().data(), nullptr);

    float* pointers[] = {points.data(), frequencies_.data(), features_.data()};
    void* arguments[] = {&pointers[0], &pointers[1], &pointers[2]};
    check(cudaLaunchKernel(static_cast<const void*>(encode_), kPoints, kFeatures, arguments, 0, nullptr),
          "launch the kernel");

    // cuBLAS is column-major, so colours = features * weights is computed transposed.
    const float one = 1;
    const float zero = 0;
    check_cublas(cublasSgemm(cublas_.get(), CUBLAS_OP_N, CUBLAS_OP_N, kChannels, kPoints, kFeatures, &one,
                             weights_.data(), kChannels, features_.data(), kFeatures, &zero, colours.data(),
                             kChannels));

    leapp_output("field", "colours", colours.data(), LEAPP_FLOAT32, 2, colours.shape().data(), nullptr);
  }

 private:
  std::vector<char> cubin_;  // the driver may load it as late as the first launch
  std::unique_ptr<CUlib_st, decltype(&cudaLibraryUnload)> library_{nullptr, cudaLibraryUnload};
  std::unique_ptr<cublasContext, decltype(&cublasDestroy)> cublas_{nullptr, cublasDestroy};
  cudaKernel_t encode_ = nullptr;
  DeviceArray frequencies_{{kFeatures, 3}};
  DeviceArray weights_{{kFeatures, kChannels}};
  DeviceArray features_{{kPoints, kFeatures}};
};

void render(const Options& options) {
  const Field field;
  const DeviceArray points({kPoints, 3});
  const DeviceArray colours({kPoints, kChannels});
  std::mt19937 random(options.seed);
  History history(options.save);
  for (unsigned i = 0; i < options.steps; ++i) {
    randomise(points, random, 1);
    field.evaluate(points, colours);
    history.add("points", points);
    history.add("colours", colours);
  }
  history.save();
  std::printf("first colour after %u steps: %g\n", options.steps, colours.download()[0]);
}

}  // namespace

int main(int argc, char** argv) { return run_with_options(argc, argv, render); }
