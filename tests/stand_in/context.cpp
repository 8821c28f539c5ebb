// The driver's start, its one GPU, and that GPU's primary context.

#include <dlfcn.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "call.h"
#include "compiler.h"
#include "streams.h"

struct CUctx_st {
  uint64_t shares = 0;
  uint64_t kernels_run = 0;
  CUresult fault = CUDA_SUCCESS;
};

namespace stand_in {
namespace {

CUctx_st primary;
std::atomic<bool> initialised = false;

// Nothing here has a destructor, as a thread may use the driver while it ends.
thread_local std::array<CUcontext, 32> context_stack;
thread_local size_t context_depth = 0;

struct ErrorText {
  CUresult result;
  const char* name;
  const char* meaning;
};

#define STAND_IN_ERROR(result, meaning) {result, #result, meaning}
constexpr ErrorText kErrorTexts[] = {
    STAND_IN_ERROR(CUDA_SUCCESS, "no error"),
    STAND_IN_ERROR(CUDA_ERROR_INVALID_VALUE, "a bad argument"),
    STAND_IN_ERROR(CUDA_ERROR_OUT_OF_MEMORY, "out of memory"),
    STAND_IN_ERROR(CUDA_ERROR_NO_DEVICE, "there is no GPU"),
    STAND_IN_ERROR(CUDA_ERROR_INVALID_DEVICE, "there is no such GPU"),
    STAND_IN_ERROR(CUDA_ERROR_INVALID_IMAGE, "not a cubin"),
    STAND_IN_ERROR(CUDA_ERROR_INVALID_CONTEXT, "no context is current"),
    STAND_IN_ERROR(CUDA_ERROR_NO_BINARY_FOR_GPU, "code for another GPU"),
    STAND_IN_ERROR(CUDA_ERROR_INVALID_PTX, "PTX that does not compile"),
    STAND_IN_ERROR(CUDA_ERROR_INVALID_HANDLE, "a bad handle"),
    STAND_IN_ERROR(CUDA_ERROR_NOT_FOUND, "no such symbol"),
    STAND_IN_ERROR(CUDA_ERROR_NOT_READY, "not finished"),
    STAND_IN_ERROR(CUDA_ERROR_ILLEGAL_ADDRESS, "a bad address"),
    STAND_IN_ERROR(CUDA_ERROR_NOT_SUPPORTED, "the stand-in driver cannot do this"),
    STAND_IN_ERROR(CUDA_ERROR_INVALID_CLUSTER_SIZE, "a bad cluster size"),
};

const ErrorText& find_text(CUresult result) {
  for (const ErrorText& text : kErrorTexts) {
    if (text.result == result) return text;
  }
  throw CUDA_ERROR_INVALID_VALUE;
}

void inject_once() {
  static std::atomic_flag injected;
  const char* path = std::getenv("CUDA_INJECTION64_PATH");
  if (injected.test_and_set() || path == nullptr) return;
  void* library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  void* entry = library != nullptr ? dlsym(library, "InitializeInjection") : nullptr;
  if (entry != nullptr) {
    reinterpret_cast<int (*)()>(entry)();
  } else {
    std::fprintf(stderr, "stand-in driver: %s\n", dlerror());
  }
}

void require_device(CUdevice device) { require(device == 0, CUDA_ERROR_INVALID_DEVICE); }

}  // namespace

CUcontext current_context() { return context_depth == 0 ? nullptr : context_stack[context_depth - 1]; }

CUresult context_fault() { return primary.fault; }

bool may_run_kernel() {
  const char* chosen = std::getenv("LEAPP_STAND_IN_FAIL_LAUNCH");
  if (++primary.kernels_run == std::strtoull(chosen != nullptr ? chosen : "0", nullptr, 10)) {
    primary.fault = CUDA_ERROR_ILLEGAL_ADDRESS;
  }
  return primary.fault == CUDA_SUCCESS;
}

uint64_t context_shares() { return primary.shares; }

}  // namespace stand_in

using namespace stand_in;

CUresult cuInit(unsigned int flags) {
  if (is_set("LEAPP_STAND_IN_NO_DEVICE")) return CUDA_ERROR_NO_DEVICE;
  inject_once();
  initialised = true;
  return STAND_IN_ANYWHERE(cuInit, flags)([&] { require(flags == 0); });
}

CUresult cuDriverGetVersion(int* version) {
  return STAND_IN_ANYWHERE(cuDriverGetVersion, version)([&] { *version = driver_version(); });
}

CUresult cuGetErrorName(CUresult error, const char** text) {
  return STAND_IN_ANYWHERE(cuGetErrorName, error, text)([&] { *text = find_text(error).name; });
}

CUresult cuGetErrorString(CUresult error, const char** text) {
  return STAND_IN_ANYWHERE(cuGetErrorString, error, text)([&] { *text = find_text(error).meaning; });
}

CUresult cuDeviceGetCount(int* count) {
  if (!initialised) return CUDA_ERROR_NOT_INITIALIZED;
  return STAND_IN_ANYWHERE(cuDeviceGetCount, count)([&] { *count = 1; });
}

CUresult cuDeviceGet(CUdevice* device, int index) {
  return STAND_IN_ANYWHERE(cuDeviceGet, device, index)([&] { require_device(*device = index); });
}

CUresult cuDeviceGetName(char* name, int size, CUdevice device) {
  return STAND_IN_ANYWHERE(cuDeviceGetName, name, size,
                           device)([&] { std::snprintf(name, size, "Stand-in GPU"); });
}

CUresult cuDeviceTotalMem(size_t* size_bytes, CUdevice device) {
  return STAND_IN_ANYWHERE(cuDeviceTotalMem, size_bytes, device)([&] { *size_bytes = kDeviceBytes; });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  return STAND_IN_ANYWHERE(cuDeviceGetAttribute, value, attribute, device)([&] {
    require_device(device);
    if (attribute == CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE) {
      const char* chosen = std::getenv("LEAPP_STAND_IN_CACHE");
      *value = chosen != nullptr ? std::stoi(chosen) : 50 << 20;
      return;
    }
    require(attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ||
                attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
            CUDA_ERROR_NOT_SUPPORTED);
    const auto both = static_cast<int>(architecture());
    *value = attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ? both / 10 : both % 10;
  });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return STAND_IN_ANYWHERE(cuDevicePrimaryCtxRetain, context, device)([&] {
    require_device(device);
    ++primary.shares;
    *context = &primary;
  });
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  return STAND_IN_ANYWHERE(cuDevicePrimaryCtxRelease, device)([&] {
    require(primary.shares > 0, CUDA_ERROR_INVALID_CONTEXT);
    if (--primary.shares != 0) return;
    finish_all();
    primary = {};
  });
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  return STAND_IN_ANYWHERE(cuCtxGetCurrent, context)([&] { *context = current_context(); });
}

CUresult cuCtxSetCurrent(CUcontext context) {
  return STAND_IN_ANYWHERE(cuCtxSetCurrent, context)([&] {
    if (context_depth > 0) --context_depth;
    if (context != nullptr) context_stack[context_depth++] = context;
  });
}

CUresult cuCtxPushCurrent(CUcontext context) {
  return STAND_IN_ANYWHERE(cuCtxPushCurrent, context)([&] {
    require(context == &primary && context_depth < context_stack.size());
    context_stack[context_depth++] = context;
  });
}

CUresult cuCtxPopCurrent(CUcontext* context) {
  return STAND_IN_ANYWHERE(cuCtxPopCurrent, context)([&] {
    require(context_depth > 0, CUDA_ERROR_INVALID_CONTEXT);
    --context_depth;
    if (context != nullptr) *context = context_stack[context_depth];
  });
}

CUresult cuCtxGetDevice(CUdevice* device) {
  return STAND_IN(cuCtxGetDevice, device)([&] { *device = 0; });
}

CUresult cuCtxSynchronize() { return STAND_IN_WITHOUT_PARAMETERS(cuCtxSynchronize)(finish_all); }

CUresult cuProfilerStart() {
  return STAND_IN_WITHOUT_PARAMETERS(cuProfilerStart)([] { write_log("cuProfilerStart"); });
}

// A profiler sees the stop even in a context that has faulted.
CUresult cuProfilerStop() {
  if (current_context() != nullptr) write_log("cuProfilerStop");
  return STAND_IN_WITHOUT_PARAMETERS(cuProfilerStop)([] {});
}
