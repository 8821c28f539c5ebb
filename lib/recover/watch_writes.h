#pragma once

// Judges the work of a watched call that the model does not do: extra work within the call, and the program's
// other work around it. No device memory was read for such work, so only what it may write can be known.

#include "recover/watch_arguments.h"

namespace leapp::recover {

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

/// Work outside the region that may write a buffer whose bytes the model freezes or carries.
struct OutsideWrite {
  AllocationId buffer{};
  const WatchedStep* step = nullptr;
  bool changes_frozen_bytes = false;  ///< The work surely leaves other bytes there than the model has.
};

/// Finds the writes among `steps`, which are in the order in which they were issued.
std::vector<OutsideWrite> find_outside_writes(const Capture& capture, const Assumptions& assumptions,
                                              std::span<const WatchedStep* const> steps);

}  // namespace leapp::recover
