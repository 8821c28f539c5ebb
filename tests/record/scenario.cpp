#include "record/scenario.h"

#include <cstdio>
#include <cstdlib>
#include <vector>

#include "base/file.h"

namespace scenario {
namespace {

CUmodule module() {
  static CUmodule loaded = [] {
    CUmodule handle = nullptr;
    must(cuModuleLoadData(&handle, leapp::map_file(LEAPP_STAND_IN_CUBIN).bytes.data()));
    return handle;
  }();
  return loaded;
}

}  // namespace

void must(CUresult result) {
  if (result == CUDA_SUCCESS) return;
  std::fprintf(stderr, "a driver call failed with %d\n", result);
  std::exit(1);
}

void make_context_current() {
  CUcontext context = nullptr;
  must(cuInit(0));
  must(cuDevicePrimaryCtxRetain(&context, 0));
  must(cuCtxSetCurrent(context));
}

CUdeviceptr allocate(size_t floats) {
  CUdeviceptr address = 0;
  must(cuMemAlloc(&address, floats * sizeof(float)));
  return address;
}

CUdeviceptr filled(float value, size_t floats) {
  const std::vector<float> values(floats, value);
  const CUdeviceptr address = allocate(floats);
  must(cuMemcpyHtoD(address, values.data(), floats * sizeof(float)));
  return address;
}

CUdeviceptr variable(const char* symbol) {
  CUdeviceptr address = 0;
  must(cuModuleGetGlobal(&address, nullptr, module(), symbol));
  return address;
}

Values values_for(int call) {
  Values values{};
  for (unsigned i = 0; i < kCount; ++i) values[i] = static_cast<float>((call + 1) * (i + 1));
  return values;
}

CUdeviceptr next_input(int call) {
  static const CUdeviceptr kInput = allocate();
  must(cuMemcpyHtoD(kInput, values_for(call).data(), sizeof(Values)));
  return kInput;
}

CUfunction function_of(const char* kernel) {
  CUfunction function = nullptr;
  must(cuModuleGetFunction(&function, module(), kernel));
  return function;
}

void launch_with(const char* kernel, CUstream stream, void** arguments) {
  must(cuLaunchKernel(function_of(kernel), 1, 1, 1, kCount, 1, 1, 0, stream, arguments, nullptr));
}

void mark(Marker marker, const char* name, CUdeviceptr data, int64_t stride, const char* region) {
  const int64_t shape = kCount;
  marker(region, name, reinterpret_cast<const void*>(data), LEAPP_FLOAT32, 1, &shape, &stride);
}

void step(CUdeviceptr x, const std::function<CUdeviceptr(CUdeviceptr, CUdeviceptr)>& body) {
  static const CUdeviceptr kOutput = filled(0);
  const leapp::ScopedCall call{"step"};
  mark(leapp_input, "x", x);
  mark(leapp_output, "y", body(x, kOutput));
}

}  // namespace scenario

int main(int argc, char** argv) try {
  scenario::Scenarios all = scenario::faithful();
  all.merge(scenario::guarded());
  all.merge(scenario::conditional_nodes());
  all.merge(scenario::host_control());
  all.merge(scenario::refused());
  all.merge(scenario::diverging());
  all.merge(scenario::latent());
  all.merge(scenario::lifecycle());
  all.merge(scenario::names());
  all.merge(scenario::newer_cuda());
  all.merge(scenario::order_dependent());
  all.merge(scenario::portable());
  all.merge(scenario::scalars());
  all.merge(scenario::stored_pointers());
  all.merge(scenario::unmarked());
  all.merge(scenario::pipelines());
  all.merge(scenario::vendor());
  all.merge(scenario::watched());
  if (argc < 2 || !all.contains(argv[1])) {
    std::fputs("usage: stand_in_program SCENARIO [CALLS]\n", stderr);
    return 2;
  }
  scenario::make_context_current();
  const long calls = argc > 2 ? std::strtol(argv[2], nullptr, 10) : 8;
  for (int call = 0; call < calls; ++call) all.at(argv[1])(call);
  std::puts("finished");
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
