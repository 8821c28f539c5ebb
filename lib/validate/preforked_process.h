#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <memory>
#include <type_traits>

#include "base/file.h"

namespace leapp {

/// Maps memory that this process shares with every child that it forks afterwards.
std::shared_ptr<void> map_shared(size_t size_bytes);

template <typename Value>
  requires std::is_trivially_copyable_v<Value>
std::shared_ptr<Value> make_shared_with_children() {
  const std::shared_ptr<void> memory = map_shared(sizeof(Value));
  return {memory, new (memory.get()) Value{}};
}

/// A child process that is forked now, and does its work later if it is asked to. A process cannot use CUDA
/// again after a kernel has faulted, and a child that is forked after CUDA was initialised cannot use CUDA at
/// all. So a process that may need to investigate a fault forks beforehand.
class PreforkedProcess {
 public:
  enum class Ending : char { kFinished, kCrashed, kGaveUp };

  /// This process must have one thread, and must not have initialised CUDA.
  PreforkedProcess(const std::function<void()>& work, std::chrono::milliseconds time_limit);
  PreforkedProcess(const PreforkedProcess&) = delete;
  PreforkedProcess& operator=(const PreforkedProcess&) = delete;
  ~PreforkedProcess();

  /// Has the child do the work, and waits for it. Returns kGaveUp if the work throws or runs past the time
  /// limit, or if the child could not be forked.
  Ending run();

 private:
  Descriptor socket_;
  pid_t child_ = -1;
};

}  // namespace leapp
