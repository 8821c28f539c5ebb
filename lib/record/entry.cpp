// The library's entry points for the driver and the markers; NVTX's is in nvtx.cpp. All three find the
// library through an environment variable, and any of them may be the first to call it.
#include <algorithm>
#include <cstddef>
#include <cstring>

#include "record/recorder.h"

namespace leapp::record {
namespace {

void CUPTIAPI on_callback(void* /*user*/, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                          const void* data) {
  if (domain == CUPTI_CB_DOMAIN_DRIVER_API) {
    const auto& api = *static_cast<const CUpti_CallbackData*>(data);
    const ApiCall call{id, api.functionName, api.functionParams, api.context};
    if (api.callbackSite == CUPTI_API_ENTER) return recorder()->enter(call);
    return recorder()->leave(call, *static_cast<const CUresult*>(api.functionReturnValue) == CUDA_SUCCESS);
  }
  const auto& resource = *static_cast<const CUpti_ResourceData*>(data);
  if (id == CUPTI_CBID_RESOURCE_MODULE_LOADED) {
    const auto& module = *static_cast<const CUpti_ModuleResourceData*>(resource.resourceDescriptor);
    recorder()->announce_cubin(bytes_of({module.pCubin, module.cubinSize}));
  } else if (id == CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING) {
    recorder()->recording().subscription().add_destroyed_context(resource.context);
  }
}

}  // namespace

/// The driver calls this as CUDA initialises. A failure is reported through the journal, not here, so that a
/// process without markers runs on.
extern "C" __attribute__((visibility("default"))) int InitializeInjection() {
  static std::atomic_flag called;
  if (!called.test_and_set() && recorder() != nullptr)
    recorder()->recording().subscription().subscribe(on_callback);
  return 1;
}

extern "C" __attribute__((visibility("default"))) void leapp_record_marker(const leapp_marker* marker) {
  if (recorder() == nullptr || marker == nullptr || marker->size < offsetof(leapp_marker, meaning)) return;
  // A program may have been built with a header that had fewer members, or more.
  leapp_marker whole{};
  std::memcpy(&whole, marker, std::min<size_t>(marker->size, sizeof whole));
  recorder()->boundaries().mark(whole);
}

}  // namespace leapp::record
