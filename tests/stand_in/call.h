#pragma once

// What every entry point has in common: CUPTI's callbacks, one lock, and errors as thrown CUresults.

#include <cuda.h>
#include <cudaProfiler.h>
#include <cupti.h>

#include <functional>
#include <set>
#include <string>

#include "base/bytes.h"

namespace stand_in {

constexpr uint64_t kDeviceBytes = uint64_t{4} << 30;

inline void require(bool condition, CUresult otherwise = CUDA_ERROR_INVALID_VALUE) {
  if (!condition) throw otherwise;
}

/// An object that is never destroyed, because programs go on calling the driver while they exit.
template <typename T>
T& lasting() {
  static T* object = new T;
  return *object;
}

/// The handles of one kind that are alive.
template <typename Object>
class Handles {
 public:
  static Object* add(Object object) { return *all().insert(new Object{std::move(object)}).first; }
  static bool has(const void* handle) {
    return all().contains(static_cast<Object*>(const_cast<void*>(handle)));
  }

  static Object& at(Object* handle) {
    require(has(handle), CUDA_ERROR_INVALID_HANDLE);
    return *handle;
  }

  static void remove(Object* handle) {
    require(all().erase(handle) == 1, CUDA_ERROR_INVALID_HANDLE);
    delete handle;
  }

  static std::set<Object*>& all() { return lasting<std::set<Object*>>(); }
};

enum class Needs {
  kNothing,
  kContext,  ///< a current one that has not faulted
};

struct Call {
  CUpti_CallbackId id;
  const char* name;
  const void* parameters;
  Needs needs;

  CUresult operator()(const std::function<void()>& body) const;
};

/// Tells CUPTI's subscriber, once the body of the current call has ended. `cubin` must last until then.
void announce_module(leapp::ByteSpan cubin);

bool is_set(const char* variable);
void write_log(const std::string& line);

/// The thread's current context, or null.
CUcontext current_context();

/// The fault that broke the context, or success.
CUresult context_fault();

/// Counts a kernel that is about to run. False if the context is broken, or this one is chosen to break it.
bool may_run_kernel();

/// For stand_in_live_objects.
uint64_t context_shares();
uint64_t live_allocations();
uint64_t live_modules();
uint64_t live_streams_and_events();
uint64_t live_graphs();

}  // namespace stand_in

// `return STAND_IN(cuMemFree, dptr)([&] { ... });`. The extra step lets cuda.h rename the function first. The
// parameters live until the end of that statement.
#define STAND_IN_NAMED(needs, name, ...)                                                                   \
  stand_in::Call {                                                                                         \
    CUPTI_DRIVER_TRACE_CBID_##name, #name, &static_cast<const name##_params&>(name##_params{__VA_ARGS__}), \
        stand_in::Needs::needs                                                                             \
  }
#define STAND_IN(name, ...) STAND_IN_NAMED(kContext, name, __VA_ARGS__)
#define STAND_IN_ANYWHERE(name, ...) STAND_IN_NAMED(kNothing, name, __VA_ARGS__)
#define STAND_IN_WITHOUT_PARAMETERS(name) \
  stand_in::Call { CUPTI_DRIVER_TRACE_CBID_##name, #name, nullptr, stand_in::Needs::kContext }
