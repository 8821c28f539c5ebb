#include "record/subscription.h"

#include <dlfcn.h>
#include <type_traits>

#include "base/text.h"
#include "record/recording.h"

namespace leapp::record {
namespace {

Error no_cupti(std::string cause) {
  return journal::cannot_record(std::move(cause), "run `leapp doctor` to check the driver and CUPTI");
}

Error cupti_taken(std::string cause) {
  return journal::cannot_record(std::move(cause), "record and profile in separate runs");
}

/// Prefers a copy that the program has loaded, because two copies would compete for the driver's callbacks.
void* load_cupti() {
  void* library = dlopen("libcupti.so.13", RTLD_NOW | RTLD_NOLOAD);
  const char* path = std::getenv(journal::kCuptiVariable);
  if (library == nullptr) library = dlopen(path != nullptr ? path : "libcupti.so.13", RTLD_NOW);
  if (library == nullptr) throw no_cupti(dlerror());
  return library;
}

void* find_function(void* cupti, const char* name) {
  if (void* function = dlsym(cupti, name)) return function;
  throw no_cupti(formatted("the CUPTI library has no {}", name));
}

#define LEAPP_CUPTI(cupti, function) \
  reinterpret_cast<std::add_pointer_t<decltype(function)>>(find_function(cupti, #function))

void check_cupti(void* cupti, CUptiResult result) {
  if (result == CUPTI_SUCCESS) return;
  const char* text = "an unknown error";
  LEAPP_CUPTI(cupti, cuptiGetResultString)(result, &text);
  throw no_cupti(formatted("CUPTI reports {}", text));
}

bool cuda_is_initialised() {
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  if (library == nullptr) return false;
  dlclose(library);
  int count = 0;
  return driver().cuDeviceGetCount(&count) == CUDA_SUCCESS;
}

}  // namespace

void Subscription::subscribe(CUpti_CallbackFunc callback) try {
  void* cupti = load_cupti();
  CUpti_SubscriberHandle subscriber = nullptr;
  std::array<char, CUPTI_OLD_SUBSCRIBER_NAME_MIN_LEN> holder{};
  CUpti_SubscriberParams parameters{sizeof(CUpti_SubscriberParams), "leapp", holder.data(), holder.size()};
  const CUptiResult result =
      LEAPP_CUPTI(cupti, cuptiSubscribe_v2)(&subscriber, callback, nullptr, &parameters);
  if (result == CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED) {
    holder.back() = '\0';
    throw cupti_taken(formatted("another tool, such as torch.profiler, nsys or ncu, already holds it: '{}'",
                                holder.data()));
  }
  check_cupti(cupti, result);
  check_cupti(cupti, LEAPP_CUPTI(cupti, cuptiEnableDomain)(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API));
  for (const auto id : {CUPTI_CBID_RESOURCE_MODULE_LOADED, CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING})
    check_cupti(cupti, LEAPP_CUPTI(cupti, cuptiEnableCallback)(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, id));
  set_problem(std::nullopt);
} catch (...) {
  set_problem(current_problem());
}

void Subscription::set_problem(std::optional<Problem> problem) {
  const std::lock_guard lock{mutex_};
  active_ = !problem;
  problem_ = std::move(problem);
}

void Subscription::require_callbacks() {
  if (const std::lock_guard lock{mutex_}; problem_) throw Error{*problem_};
  if (active_) {
    // Any driver call shows whether callbacks still arrive.
    this_thread().saw_callback = false;
    int count = 0;
    driver().cuDeviceGetCount(&count);
    if (!this_thread().saw_callback)
      throw cupti_taken("CUPTI's callbacks have stopped, as they do when torch.profiler takes CUPTI");
  } else if (cuda_is_initialised()) {
    const char* injected = std::getenv("CUDA_INJECTION64_PATH");
    throw cupti_taken(
        formatted("CUDA started without the recorder, so a profiler such as nsys or ncu holds CUPTI "
                  "(CUDA_INJECTION64_PATH is '{}')",
                  injected != nullptr ? injected : ""));
  }
}

void Subscription::add_destroyed_context(CUcontext context) noexcept {
  const std::lock_guard lock{mutex_};
  destroyed_contexts_.push_back(context);
}

std::vector<CUcontext> Subscription::take_destroyed_contexts() {
  const std::lock_guard lock{mutex_};
  return std::exchange(destroyed_contexts_, {});
}

}  // namespace leapp::record
