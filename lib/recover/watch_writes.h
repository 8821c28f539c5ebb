#pragma once

// Judges the extra work within a watched call, which the model does not do. No device memory was read for
// such work, so only what it may write can be known.

#include "recover/watch_arguments.h"

namespace leapp::recover {

struct Writes {
  Allocations possible;
  Allocations certain;  ///< The part of `possible` that the step has no other reason to name.
};

Writes writes_of(const AlignedCalls& aligned, const WatchedStep& step);

/// The work of a watched call that repeats no step of the captured call.
struct ExtraWork {
  const WatchedStep* harmful = nullptr;   ///< The first step that surely changes what the call computes.
  const WatchedStep* doubtful = nullptr;  ///< The first step that may do so.
  const WatchedStep* harmless = nullptr;  ///< The first other step, apart from incidental ones.

  /// Work that is not the region's, though it was issued while the call was open.
  std::vector<const WatchedStep*> outside;
};

ExtraWork find_extra_work(const Capture& capture, const Assumptions& assumptions, const WatchedCall& call,
                          const WatchedCounterparts& counterparts);

}  // namespace leapp::recover
