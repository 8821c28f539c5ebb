// What the driver, NVTX and the markers call. All find this library through the environment, in any order.
#include <dlfcn.h>
#include <pthread.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>

#include "base/text.h"
#include "record/nvtx.h"
#include "record/recorder.h"

namespace leapp::record {
namespace {

/// Null unless the process runs under `leapp trace`.
Recorder* recorder() {
  static Recorder* const kRecorder = []() -> Recorder* {
    const char* text = std::getenv(journal::kSettingsVariable);
    const auto settings = text != nullptr ? journal::decode_settings(text) : std::nullopt;
    if (!settings) return nullptr;
    pthread_atfork(nullptr, nullptr, [] { recorder()->forked(); });
    return new Recorder{*settings};
  }();
  return kRecorder;
}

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
    recorder()->announce_context_end(resource.context);
  }
}

Error no_cupti(std::string cause) {
  return journal::cannot_record(std::move(cause), "run `leapp doctor` to check the driver and CUPTI");
}

class Cupti {
 public:
  /// A copy that the program has loaded comes first: two copies would compete for the driver's callbacks.
  Cupti() : library_(dlopen("libcupti.so.13", RTLD_NOW | RTLD_NOLOAD)) {
    const char* path = std::getenv(journal::kCuptiVariable);
    if (library_ == nullptr) library_ = dlopen(path != nullptr ? path : "libcupti.so.13", RTLD_NOW);
    if (library_ == nullptr) throw no_cupti(dlerror());
  }

  template <typename Function>
  Function* find(const char* name) const {
    auto* function = reinterpret_cast<Function*>(dlsym(library_, name));
    if (function == nullptr) throw no_cupti(formatted("the CUPTI library has no {}", name));
    return function;
  }

  void check(CUptiResult result) const {
    if (result == CUPTI_SUCCESS) return;
    const char* text = "an unknown error";
    find<decltype(cuptiGetResultString)>("cuptiGetResultString")(result, &text);
    throw no_cupti(formatted("CUPTI reports {}", text));
  }

 private:
  void* library_;
};

void subscribe() {
  const Cupti cupti;
  CUpti_SubscriberHandle subscriber = nullptr;
  std::array<char, CUPTI_OLD_SUBSCRIBER_NAME_MIN_LEN> holder{};
  CUpti_SubscriberParams parameters{sizeof(CUpti_SubscriberParams), "leapp", holder.data(), holder.size()};
  const CUptiResult result = cupti.find<decltype(cuptiSubscribe_v2)>("cuptiSubscribe_v2")(
      &subscriber, on_callback, nullptr, &parameters);
  if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) {
    holder.back() = '\0';
    throw journal::cannot_record(
        formatted("another tool, such as torch.profiler, nsys or ncu, already holds it: '{}'", holder.data()),
        "record and profile in separate runs");
  }
  cupti.check(result);
  cupti.check(cupti.find<decltype(cuptiEnableDomain)>("cuptiEnableDomain")(1, subscriber,
                                                                           CUPTI_CB_DOMAIN_DRIVER_API));
  const auto enable = cupti.find<decltype(cuptiEnableCallback)>("cuptiEnableCallback");
  for (const auto id : {CUPTI_CBID_RESOURCE_MODULE_LOADED, CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING}) {
    cupti.check(enable(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, id));
  }
}

}  // namespace
}  // namespace leapp::record

extern "C" {

/// The driver calls this as CUDA initialises. A failure is reported through the journal, not here, so that a
/// process without markers runs on.
__attribute__((visibility("default"))) int InitializeInjection() {
  using namespace leapp::record;
  static std::atomic_flag called;
  if (called.test_and_set() || recorder() == nullptr) return 1;
  try {
    subscribe();
    recorder()->set_subscription(std::nullopt);
  } catch (...) {
    recorder()->set_subscription(leapp::current_problem());
  }
  return 1;
}

/// Each copy of NVTX calls this on its first use. Zero leaves that copy doing nothing.
__attribute__((visibility("default"))) int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t export_table) {
  using namespace leapp::record;
  return recorder() != nullptr && attach_to_nvtx(*recorder(), export_table) ? 1 : 0;
}

__attribute__((visibility("default"))) void leapp_record_marker(const leapp_marker* marker) {
  leapp::record::Recorder* recorder = leapp::record::recorder();
  if (recorder == nullptr || marker == nullptr || marker->size < offsetof(leapp_marker, meaning)) return;
  // A program may have been built with a header that had fewer members, or more.
  leapp_marker whole{};
  std::memcpy(&whole, marker, std::min<size_t>(marker->size, sizeof whole));
  recorder->mark(whole);
}
}
