#include "record/harmless.h"

#include <algorithm>
#include <array>

namespace leapp::record {
namespace {

// Families in which every function only asks, or only builds an object that a later call must use.
// clang-format off
constexpr auto kFamilies = std::to_array<std::string_view>({
    "cuDeviceGet", "cuCtxGet", "cuStreamGet", "cuFuncGet", "cuKernelGet", "cuModuleGet", "cuLibraryGet",
    "cuMemGet", "cuMemHostGet", "cuMemRangeGet", "cuPointerGet", "cuArrayGet", "cuArray3DGet", "cuGet",
    "cuDriverGet", "cuOccupancy", "cuLink", "cuLogs", "cuProfiler", "cuTensorMap", "cuUserObject",
    "cuCoredump", "cuModuleLoad", "cuLibraryLoad", "cuGraphAdd", "cuGraphGet", "cuGraphNode",
    "cuGraphKernelNode", "cuGraphMem", "cuGraphHostNode", "cuGraphChildGraphNode", "cuGraphEvent",
    "cuGraphBatchMemOpNode", "cuGraphExec", "cuGraphInstantiate", "cuTexObject", "cuSurfObject"});

// Allocations, ordering and capture are here too: they are tracked whether or not a call is open.
constexpr auto kFunctions = std::to_array<std::string_view>({
    "cuInit", "cuDeviceComputeCapability", "cuDeviceTotalMem", "cuDeviceCanAccessPeer", "cuDeviceSetMemPool",
    "cuDeviceGraphMemTrim", "cuDevicePrimaryCtxRetain", "cuDevicePrimaryCtxRelease",
    "cuDevicePrimaryCtxGetState", "cuDevicePrimaryCtxSetFlags",
    "cuCtxCreate", "cuCtxSetCurrent", "cuCtxPushCurrent", "cuCtxPopCurrent", "cuCtxSynchronize", "cuCtxSetFlags",
    "cuCtxSetCacheConfig", "cuCtxSetSharedMemConfig", "cuCtxSetLimit", "cuCtxResetPersistingL2Cache",
    "cuCtxEnablePeerAccess", "cuCtxRecordEvent", "cuCtxWaitEvent",
    "cuModuleUnload", "cuModuleEnumerateFunctions", "cuLibraryUnload", "cuLibraryEnumerateKernels",
    "cuFuncLoad", "cuFuncIsLoaded", "cuFuncSetAttribute", "cuFuncSetCacheConfig", "cuFuncSetSharedMemConfig",
    "cuKernelSetAttribute", "cuKernelSetCacheConfig",
    "cuMemAlloc", "cuMemAllocPitch", "cuMemAllocAsync", "cuMemAllocFromPoolAsync", "cuMemAllocManaged",
    "cuMemAllocHost", "cuMemHostAlloc", "cuMemHostRegister", "cuMemHostUnregister", "cuMemFree",
    "cuMemFreeAsync", "cuMemFreeHost", "cuMemAddressReserve", "cuMemAddressFree", "cuMemCreate", "cuMemRelease",
    "cuMemMap", "cuMemUnmap", "cuMemSetAccess", "cuMemRetainAllocationHandle", "cuMemSetMemPool",
    "cuMemPoolCreate", "cuMemPoolDestroy", "cuMemPoolTrimTo", "cuMemPoolGetAttribute", "cuMemPoolSetAttribute",
    "cuMemPoolGetAccess", "cuMemPoolSetAccess", "cuMemAdvise", "cuMemPrefetchAsync", "cuPointerSetAttribute",
    "cuArrayCreate", "cuArray3DCreate", "cuArrayDestroy",
    "cuStreamCreate", "cuStreamCreateWithPriority", "cuStreamDestroy", "cuStreamQuery", "cuStreamSynchronize",
    "cuStreamWaitEvent", "cuStreamSetAttribute", "cuStreamCopyAttributes", "cuStreamIsCapturing",
    "cuStreamBeginCapture", "cuStreamBeginCaptureToGraph", "cuStreamEndCapture",
    "cuStreamUpdateCaptureDependencies", "cuThreadExchangeStreamCaptureMode",
    "cuEventCreate", "cuEventDestroy", "cuEventRecord", "cuEventRecordWithFlags", "cuEventQuery",
    "cuEventSynchronize", "cuEventElapsedTime",
    "cuGraphCreate", "cuGraphClone", "cuGraphDestroy", "cuGraphDestroyNode", "cuGraphRemoveDependencies",
    "cuGraphUpload", "cuGraphDebugDotPrint", "cuGraphRetainUserObject", "cuGraphReleaseUserObject",
    "cuGraphConditionalHandleCreate",
    // A host function may not call CUDA, so it acts as any other host code does: what it feeds to an upload
    // is compared between calls.
    "cuLaunchHostFunc", "cuStreamAddCallback"});
// clang-format on

}  // namespace

bool is_harmless(std::string_view function) {
  function = function.substr(0, function.find('_'));  // drops _v2, _ptsz and the like
  return std::ranges::any_of(kFamilies,
                             [&](std::string_view family) { return function.starts_with(family); }) ||
         std::ranges::find(kFunctions, function) != kFunctions.end();
}

}  // namespace leapp::record
