#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <memory>
#include <type_traits>

#include "base/file.h"

namespace leapp {

/// Memory that stays shared with every child that is forked after it was mapped.
std::shared_ptr<void> map_shared(size_t size_bytes);

template <typename Value>
  requires std::is_trivially_copyable_v<Value>
std::shared_ptr<Value> make_shared_with_children() {
  const std::shared_ptr<void> memory = map_shared(sizeof(Value));
  return {memory, new (memory.get()) Value{}};
}

/// A copy of this process that waits until it is needed. A process cannot use CUDA again after a kernel has
/// faulted, nor can a child that it forks once it has initialised CUDA, so the copy is made beforehand.
class Standby {
 public:
  enum class Ending : char { kFinished, kCrashed, kGaveUp };

  /// This process must have one thread, and must not have initialised CUDA.
  Standby(const std::function<void()>& work, std::chrono::milliseconds time_limit);
  Standby(const Standby&) = delete;
  Standby& operator=(const Standby&) = delete;
  ~Standby();

  /// Has the copy do the work, and waits for it. It gives up if the work throws or runs past the time limit,
  /// and if no copy could be made.
  Ending run();

 private:
  Descriptor socket_;
  pid_t child_ = -1;
};

}  // namespace leapp
