#pragma once

// Replays one call an operation at a time, and compares each buffer with what the eager buffer held at the
// same point.
//
// Only whole buffers can be compared. A buffer can differ harmlessly if part of it does not belong to the
// region, as with a view or a memory pool, or if a pruned operation wrote to it. So a difference counts
// against an operation only if the buffer agreed before that operation ran.

#include <vector>

#include "program/observations.h"
#include "validate/case_runner.h"

namespace leapp {

/// How a buffer compares with the eager buffer.
enum class Agreement : uint8_t {
  kSame,
  kUnknown,   ///< the eager buffer's contents were not recorded
  kDiverged,  ///< an operation of this call made the buffer differ
  kTainted,   ///< the buffer differed for another reason, so later differences prove nothing
  kAltered,   ///< the eager call did not change the buffer, yet the model has other bytes in it
  kStale,     ///< the eager buffer was new and held zeros, and the model's holds what an earlier call left
};

struct BufferRead {
  BufferId buffer{};
  Agreement agreement = Agreement::kUnknown;
  Fingerprint expected;
};

struct BufferWrite {
  BufferId buffer{};
  Agreement before = Agreement::kUnknown;
  Agreement after = Agreement::kUnknown;
  bool changed = true;  ///< false if the operation changed the buffer neither in eager nor in replay
};

/// How the buffers of one operation compared.
struct OperationOutcome {
  std::vector<BufferRead> reads;
  std::vector<BufferWrite> writes;

  /// Set if the kernel was not analysed, and at least one buffer that it wrote matches the traced program.
  /// Its other buffers may be workspaces, whose contents do not matter.
  bool partly_right = false;
};

/// A call to replay.
struct StepwiseCall {
  const Program& program;  ///< from `make_stepwise`
  const Observations& observations;
  size_t case_index = 0;      ///< one of the cases that have observations
  bool clear_scratch = true;  ///< start with zeros wherever eager had new memory

  const Region& region() const { return program.regions.front(); }
};

/// Runs the call's operations and does not end the call, so that its buffers can still be read. A guard that
/// fails ends the call, and is the first operation that has no outcome.
Table<OperationId, OperationOutcome> compare_operations(const StepwiseCall& call, Session& session,
                                                        CaseRunner& runner);

}  // namespace leapp
