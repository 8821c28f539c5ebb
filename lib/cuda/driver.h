#pragma once

#include <cuda.h>
#include <cudaProfiler.h>

#include <string>
#include <string_view>

// The driver functions that leapp calls. cuda.h turns some of these names into versioned ones, both here and
// where they are used, so the table and the header cannot disagree.
// clang-format off
#define LEAPP_DRIVER_FUNCTIONS(X) \
  X(cuInit) X(cuDriverGetVersion) X(cuGetErrorName) X(cuGetErrorString) \
  X(cuDeviceGet) X(cuDeviceGetCount) X(cuDeviceGetName) X(cuDeviceGetAttribute) \
  X(cuCtxGetCurrent) X(cuCtxGetDevice) X(cuCtxPushCurrent) X(cuCtxPopCurrent) X(cuCtxSynchronize) \
  X(cuMemHostAlloc) X(cuMemcpyDtoHAsync) X(cuMemsetD8Async) X(cuPointerGetAttribute) \
  X(cuStreamCreate) X(cuStreamSynchronize) X(cuStreamIsCapturing) X(cuStreamGetFlags) \
  X(cuThreadExchangeStreamCaptureMode) \
  X(cuModuleGetGlobal) X(cuLibraryGetModule) X(cuKernelGetFunction) \
  X(cuFuncLoad) X(cuFuncGetModule) X(cuFuncGetName) X(cuFuncGetParamInfo) X(cuFuncGetAttribute)
// clang-format on

namespace leapp {

struct Driver {
#define LEAPP_DECLARE(function) \
  decltype(&::function) function = nullptr;  // NOLINT(bugprone-macro-parentheses)
  LEAPP_DRIVER_FUNCTIONS(LEAPP_DECLARE)
#undef LEAPP_DECLARE
};

/// The functions of libcuda.so.1, which is opened on first use and never closed. It does not initialise CUDA.
/// Throws Error with ExitCode::kNoGpu if the library is missing or too old.
const Driver& driver();

/// "CUDA_ERROR_OUT_OF_MEMORY (out of memory)".
std::string describe(CUresult result);

/// Throws Error with ExitCode::kNoGpu unless `result` is success. `action` completes "cannot ...".
void check(CUresult result, std::string_view action);

}  // namespace leapp
