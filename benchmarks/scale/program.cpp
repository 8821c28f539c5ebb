// A marked program of any size: `program CUBIN LAUNCHES MEBIBYTES`, where CUBIN is that of kernel.cu.
//
// Each launch adds some weights to the previous one's result, in a tensor of its own. One in ten of those
// lasts from call to call, as if it might be state. The weights take up MEBIBYTES in all, and do not
// compress. With 0 they are one small tensor.

#include <cuda.h>
#include <leapp/annotate.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

namespace {

constexpr unsigned kCount = 32;
constexpr size_t kTensorBytes = kCount * sizeof(float);
constexpr size_t kMebibyte = size_t{1} << 20;
constexpr size_t kMebibytesOfOneConstant = 128;
constexpr int kCalls = 8;
constexpr const char* kRegion = "scale";

void must(CUresult result) {
  if (result == CUDA_SUCCESS) return;
  std::fprintf(stderr, "a driver call failed with %d\n", result);
  std::exit(1);
}

CUdeviceptr allocate(size_t size_bytes) {
  CUdeviceptr address = 0;
  must(cuMemAlloc(&address, size_bytes));
  return address;
}

std::vector<float> random_values(size_t count, unsigned seed) {
  std::mt19937 random{seed};
  std::vector<float> values(count);
  for (float& value : values) value = std::normal_distribution<float>{}(random);
  return values;
}

/// Gives the last tensor of each constant. No two are alike, so none can be stored as another.
std::vector<CUdeviceptr> make_weights(size_t mebibytes) {
  std::vector<float> values = random_values(kMebibyte / sizeof(float), 0);
  std::vector<CUdeviceptr> weights;
  if (mebibytes == 0)
    must(cuMemcpyHtoD(weights.emplace_back(allocate(kTensorBytes)), values.data(), kTensorBytes));
  for (size_t done = 0; done < mebibytes;) {
    const size_t size = std::min(kMebibytesOfOneConstant, mebibytes - done);
    const CUdeviceptr start = allocate(size * kMebibyte);
    values.back() = static_cast<float>(done);
    must(cuMemcpyHtoD(start, values.data(), kMebibyte));
    for (size_t filled = 1; filled < size; filled *= 2)
      must(cuMemcpyDtoD(start + filled * kMebibyte, start, std::min(filled, size - filled) * kMebibyte));
    weights.push_back(start + size * kMebibyte - kTensorBytes);
    done += size;
  }
  return weights;
}

CUfunction load_kernel(const char* path) {
  std::vector<char> cubin(kMebibyte);
  std::FILE* file = std::fopen(path, "rb");
  must(file != nullptr && std::fread(cubin.data(), 1, cubin.size(), file) > 0 ? CUDA_SUCCESS
                                                                              : CUDA_ERROR_FILE_NOT_FOUND);
  std::fclose(file);
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  must(cuModuleLoadData(&module, cubin.data()));
  must(cuModuleGetFunction(&function, module, "add"));
  return function;
}

CUdeviceptr add(CUfunction kernel, CUdeviceptr a, CUdeviceptr b, CUdeviceptr y) {
  unsigned count = kCount;
  std::array<void*, 4> arguments{&a, &b, &y, &count};
  must(cuLaunchKernel(kernel, 1, 1, 1, kCount, 1, 1, 0, nullptr, arguments.data(), nullptr));
  return y;
}

void mark(decltype(&leapp_input) marker, const char* name, CUdeviceptr data) {
  const int64_t shape = kCount;
  marker(kRegion, name, reinterpret_cast<const void*>(data), LEAPP_FLOAT32, 1, &shape, nullptr);
}

}  // namespace

int main(int argc, char** argv) {
  const size_t launches = argc == 4 ? std::strtoul(argv[2], nullptr, 10) : 0;
  const size_t mebibytes = argc == 4 ? std::strtoul(argv[3], nullptr, 10) : 0;
  if (launches < 2) {
    std::fputs("usage: program CUBIN LAUNCHES MEBIBYTES\n", stderr);
    return 2;
  }
  CUcontext context = nullptr;
  must(cuInit(0));
  must(cuDevicePrimaryCtxRetain(&context, 0));
  must(cuCtxSetCurrent(context));
  CUfunction kernel = load_kernel(argv[1]);
  const std::vector<CUdeviceptr> weights = make_weights(mebibytes);
  const CUdeviceptr x = allocate(kTensorBytes);
  std::vector<CUdeviceptr> lasting(launches - 1);
  for (size_t launch = 0; launch + 1 < lasting.size(); launch += 10) lasting[launch] = allocate(kTensorBytes);
  for (int call = 1; call <= kCalls; ++call) {
    must(cuMemcpyHtoD(x, random_values(kCount, call).data(), kTensorBytes));
    leapp_begin(kRegion);
    mark(leapp_input, "x", x);
    CUdeviceptr y = x;
    for (size_t launch = 0; launch < lasting.size(); ++launch) {
      const CUdeviceptr previous = y;
      y = add(kernel, y, weights[launch % weights.size()],
              lasting[launch] != 0 ? lasting[launch] : allocate(kTensorBytes));
      if (launch > 0 && lasting[launch - 1] == 0) must(cuMemFree(previous));
    }
    const CUdeviceptr extra = add(kernel, y, x, allocate(kTensorBytes));
    mark(leapp_output, "y", y);
    mark(leapp_output, "extra", extra);
    leapp_end(kRegion);
    for (const CUdeviceptr output : {y, extra}) must(cuMemFree(output));
  }
}
