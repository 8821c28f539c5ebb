#pragma once

// Judges the program's other work around a watched call, which may write a buffer whose bytes the model
// freezes or carries. The bytes of a small upload or a fill are compared with the model's. Other work can
// only be compared with what the program did around the kept calls, whose effect on the bytes was seen.

#include "recover/watch_arguments.h"

namespace leapp::recover {

/// What work outside the region has done to a buffer.
enum class OutsideEffect : uint8_t {
  kSameBytes,   ///< It writes the bytes that the model has, though no such work came between the kept calls.
  kUnknown,     ///< It differs from the work between the kept calls, and its bytes cannot be told.
  kOtherBytes,  ///< It leaves other bytes, or is the kept calls' last writer with another argument.
};

struct OutsideWrite {
  AllocationId buffer{};
  const WatchedStep* step = nullptr;  ///< Null if the buffer is a new allocation whose writer was not seen.
  OutsideEffect effect = OutsideEffect::kUnknown;
};

/// Finds the writes to the captured call's own allocations among `steps`, which are in the order in which
/// they were issued.
std::vector<OutsideWrite> find_outside_writes(const Capture& capture, const Assumptions& assumptions,
                                              std::span<const WatchedStep* const> steps);

/// Finds the frozen buffers for which the call uses another allocation, unless that was set up with the same
/// bytes or by the same work.
std::vector<OutsideWrite> find_changed_replacements(const Capture& capture, const Assumptions& assumptions,
                                                    const WatchedCall& call, const StandIns& stand_ins);

}  // namespace leapp::recover
