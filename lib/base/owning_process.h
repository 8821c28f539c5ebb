#pragma once

#include <unistd.h>

namespace leapp {

/// Remembers which process made an object. A forked child has a copy of the object, but cannot use the
/// parent's CUDA context, and has none of the threads that held a lock at the time of the fork.
class OwningProcess {
 public:
  bool is_current() const { return id_ == getpid(); }

 private:
  pid_t id_ = getpid();
};

/// The cause to report when a forked child uses its parent's model.
constexpr const char* kInheritedModel =
    "the model was opened before a fork, and CUDA does not survive a fork";

}  // namespace leapp
