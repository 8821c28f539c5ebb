#pragma once

#include "recover/capture.h"
#include "recover/watch_alignment.h"

namespace leapp::recover {

/// What a model takes for granted about the captured call, as far as a watched call could contradict it.
struct Assumptions {
  explicit Assumptions(const Capture& capture);

  /// Buffers that hold no port, and whose bytes from before the call may be read. All four are empty if
  /// memory pools were on, since an allocation is then a whole block.
  Allocations fixed;   ///< Those that are one allocation, which each call finds as the previous call left it.
  Allocations frozen;  ///< Those that start each call with the same bytes, even in a new allocation.
  std::map<AllocationId, AllocationId> rebound;  ///< Those that `find_rebindings` gives, with their sources.
  std::map<AllocationId, AllocationId> alternating;  ///< Those that take turns with an idle partner, with it.

  /// Buffers whose final bytes matter without a marker saying so, such as undeclared state.
  Allocations outlasting;
  std::set<size_t> constant_uploads;  ///< The steps whose bytes become constants of the model.
};

/// An argument in which a watched call differs from the captured call.
struct ChangedArgument {
  size_t step = 0;
  std::string what;  ///< Words that follow the step's description, such as "sets other values".
  const char* remedy = "";
};

/// One pointer of the captured call, at another offset in a watched call.
struct MovedPointer {
  size_t step = 0;
  const BufferReference* reference = nullptr;
  int64_t offset_bytes = 0;
};

/// By buffer, the allocations that a watched call has in its place. There are several if the pointers
/// disagree.
using StandIns = std::map<AllocationId, Allocations>;

struct ArgumentFindings {
  std::optional<ChangedArgument> change;  ///< The first argument that surely differs.

  /// Differences that may be only stale pointers in a kernel's parameters, unless they last.
  std::vector<ChangedArgument> doubts;

  /// Pointers into memory that may be a pool, or that may be stale. They matter if they march steadily.
  std::vector<MovedPointer> moves;

  /// For the frozen buffers, the alternating ones, the rebound ones and their sources. Words that may be
  /// stale count only for a buffer that no other pointer names.
  StandIns stand_ins;
};

/// The remedy for a pointer that moves through its buffer.
extern const char* const kMovingPointerRemedy;

/// Compares pointers and constant uploads. Plain parameter bytes and the values of fills are left to
/// `check_variation`, because a model may be able to follow them.
ArgumentFindings compare_arguments(const Capture& capture, const Assumptions& assumptions,
                                   const WatchedCall& call, const WatchedCounterparts& counterparts);

/// Calls `visit` with each of a captured step's references, and the pointer that the step's counterpart has
/// in its place. That pointer is null if the counterpart has none there.
void for_each_reference(const StepUsage& usage, const WatchedStep& counterpart,
                        const std::function<void(const BufferReference&, const WatchedPointer*)>& visit);

}  // namespace leapp::recover
