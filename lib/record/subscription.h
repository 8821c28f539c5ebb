#pragma once

#include <atomic>
#include <mutex>

#include "record/api_call.h"

namespace leapp::record {

/// The recorder's subscription to CUPTI's callbacks. The driver may hold locks of its own while it uses this
/// class, so the class has its own mutex and needs no other lock.
class Subscription {
 public:
  /// Loads CUPTI and subscribes `callback` to all driver calls, module loads and context destructions. A
  /// failure is stored rather than thrown, because it matters only if this process turns out to be recorded.
  void subscribe(CUpti_CallbackFunc callback);

  /// Stores the problem that `require_callbacks` will throw. Without a problem, the subscription is active.
  void set_problem(std::optional<Problem> problem);
  bool is_active() const { return active_; }

  /// Throws Error if a problem is stored, or if CUDA is running and callbacks do not arrive. Another tool can
  /// take CUPTI at any time, and a call that was recorded without callbacks would seem to do nothing.
  void require_callbacks();

  /// Notes that CUPTI has reported a context's destruction, until `take_destroyed_contexts` returns it.
  void add_destroyed_context(CUcontext context) noexcept;
  std::vector<CUcontext> take_destroyed_contexts();

 private:
  std::mutex mutex_;
  std::atomic<bool> active_ = false;
  std::optional<Problem> problem_;
  std::vector<CUcontext> destroyed_contexts_;
};

}  // namespace leapp::record
