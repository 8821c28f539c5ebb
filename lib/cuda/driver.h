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
  X(cuDeviceGet) X(cuDeviceGetCount) X(cuDeviceGetName) X(cuDeviceGetAttribute) X(cuDeviceTotalMem) \
  X(cuDevicePrimaryCtxRetain) X(cuDevicePrimaryCtxRelease) \
  X(cuCtxGetCurrent) X(cuCtxGetDevice) X(cuCtxPushCurrent) X(cuCtxPopCurrent) X(cuCtxSynchronize) \
  X(cuMemAlloc) X(cuMemFree) X(cuMemHostAlloc) X(cuMemFreeHost) \
  X(cuPointerGetAttribute) X(cuPointerGetAttributes) \
  X(cuMemcpyAsync) X(cuMemcpyHtoDAsync) X(cuMemcpyDtoHAsync) X(cuMemsetD8Async) \
  X(cuStreamCreate) X(cuStreamDestroy) X(cuStreamSynchronize) X(cuStreamQuery) X(cuStreamWaitEvent) \
  X(cuStreamIsCapturing) X(cuStreamGetFlags) X(cuThreadExchangeStreamCaptureMode) \
  X(cuEventCreate) X(cuEventDestroy) X(cuEventRecord) X(cuEventSynchronize) X(cuEventElapsedTime) \
  X(cuModuleLoadData) X(cuModuleUnload) X(cuModuleGetFunction) X(cuModuleGetGlobal) \
  X(cuLinkCreate) X(cuLinkAddData) X(cuLinkComplete) X(cuLinkDestroy) \
  X(cuLibraryGetModule) X(cuKernelGetFunction) X(cuLaunchKernelEx) \
  X(cuFuncLoad) X(cuFuncGetModule) X(cuFuncGetName) X(cuFuncGetParamInfo) \
  X(cuFuncGetAttribute) X(cuFuncSetAttribute) \
  X(cuGraphCreate) X(cuGraphDestroy) X(cuGraphAddEmptyNode) X(cuGraphAddKernelNode) X(cuGraphAddDependencies) \
  X(cuGraphKernelNodeSetAttribute) X(cuGraphInstantiate) X(cuGraphExecDestroy) \
  X(cuGraphExecKernelNodeSetParams) X(cuGraphLaunch) X(cuGraphUpload) X(cuGraphKernelNodeGetAttribute) \
  X(cuStreamGetCaptureInfo) X(cuStreamUpdateCaptureDependencies) X(cuEventRecordWithFlags) \
  X(cuGraphGetNodes) X(cuGraphNodeGetType) X(cuGraphMemAllocNodeGetParams) \
  X(cuGraphAddNode) X(cuGraphConditionalHandleCreate) \
  X(cuProfilerStart) X(cuProfilerStop)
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

/// Whether `result` says that a kernel went wrong while it ran. Every later call in its context fails too.
bool is_fault(CUresult result);

/// Throws Error unless `result` is success: with ExitCode::kDiffers for a fault, else with ExitCode::kNoGpu.
/// `action` completes "cannot ...".
void check(CUresult result, std::string_view action);

}  // namespace leapp
