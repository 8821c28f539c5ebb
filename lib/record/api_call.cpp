#include "record/api_call.h"

#include <unistd.h>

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
    "cuStreamBeginCapture", "cuStreamBeginCaptureToGraph", "cuStreamBeginRecaptureToGraph", "cuStreamEndCapture",
    "cuStreamUpdateCaptureDependencies", "cuThreadExchangeStreamCaptureMode",
    "cuEventCreate", "cuEventDestroy", "cuEventRecord", "cuEventRecordWithFlags", "cuEventQuery",
    "cuEventSynchronize", "cuEventElapsedTime",
    "cuGraphCreate", "cuGraphClone", "cuGraphDestroy", "cuGraphDestroyNode", "cuGraphRemoveDependencies",
    "cuGraphUpload", "cuGraphDebugDotPrint", "cuGraphRetainUserObject", "cuGraphReleaseUserObject",
    "cuGraphConditionalHandleCreate",
    // A host function may not call CUDA, so it acts as any other host code does: what it feeds to an upload
    // is compared between calls.
    "cuLaunchHostFunc", "cuStreamAddCallback"});

constexpr auto kOrderingFunctions = std::to_array<std::string_view>({
    "cuEventRecord", "cuEventRecordWithFlags", "cuEventQuery", "cuEventSynchronize", "cuStreamWaitEvent",
    "cuStreamQuery", "cuStreamSynchronize", "cuCtxRecordEvent", "cuCtxWaitEvent", "cuCtxSynchronize", "cuMemFree"});
// clang-format on

}  // namespace

bool is_harmless(std::string_view function) {
  function = function.substr(0, function.find('_'));  // drops _v2, _ptsz and the like
  return std::ranges::any_of(kFamilies,
                             [&](std::string_view family) { return function.starts_with(family); }) ||
         std::ranges::find(kFunctions, function) != kFunctions.end();
}

uint64_t stream_id(CUstream stream) {
  static_assert(journal::kLegacyStream == 1);
  // Every thread has its own stream behind this one handle.
  return reinterpret_cast<uint64_t>(stream) + (stream == CU_STREAM_PER_THREAD ? uint64_t{16} * gettid() : 0);
}

std::optional<journal::Ordering> ordering_of(const ApiCall& call) {
  using journal::kAllStreams;
  using journal::kHost;
  using journal::Ordering;
  const auto stream = [&](const auto& p) { return stream_id(call.stream(p.hStream)); };
  const auto event = [](const auto& p) { return reinterpret_cast<uint64_t>(p.hEvent); };
  switch (call.id) {
    case LEAPP_ID(cuEventRecord):
    case LEAPP_ID(cuEventRecord_ptsz):
    case LEAPP_ID(cuEventRecordWithFlags):
    case LEAPP_ID(cuEventRecordWithFlags_ptsz): {
      const auto& p = LEAPP_PARAMETERS(call, cuEventRecord);
      return Ordering{stream(p), event(p)};
    }
    case LEAPP_ID(cuStreamWaitEvent):
    case LEAPP_ID(cuStreamWaitEvent_ptsz): {
      const auto& p = LEAPP_PARAMETERS(call, cuStreamWaitEvent);
      return Ordering{event(p), stream(p)};
    }
    case LEAPP_ID(cuEventQuery):
    case LEAPP_ID(cuEventSynchronize): return Ordering{event(LEAPP_PARAMETERS(call, cuEventQuery)), kHost};
    case LEAPP_ID(cuStreamQuery):
    case LEAPP_ID(cuStreamQuery_ptsz):
    case LEAPP_ID(cuStreamSynchronize):
    case LEAPP_ID(cuStreamSynchronize_ptsz):
      return Ordering{stream(LEAPP_PARAMETERS(call, cuStreamQuery)), kHost};
    default: break;
  }
  // The rest, which include every version whose parameters this build does not know, are treated as a wait
  // for all streams. Some order less than that, but overstating the order can only hide a race that the
  // program itself has.
  if (!call.queues_host_function() && std::ranges::count(kOrderingFunctions, call.family()) == 0)
    return std::nullopt;
  return Ordering{kAllStreams, kHost};
}

}  // namespace leapp::record
