#pragma once

// Replays one call an operation at a time, and compares each buffer with what eager's held at that point.
//
// Only whole buffers can be compared, and they differ innocently where part of one is not the region's, as
// with a view or a pool, or where a pruned operation wrote. So a difference counts against an operation only
// if the buffer agreed before it.

#include <vector>

#include "program/observations.h"
#include "validate/host_call.h"

namespace leapp {

/// How a buffer compares with eager's.
enum class Agreement : uint8_t {
  kSame,
  kUnknown,   ///< what eager's held is not known
  kDiverged,  ///< an operation of this call made it differ
  kTainted,   ///< it differed anyway, so that later differences prove nothing
  kAltered,   ///< nothing changed it in eager's call, and replay's has other bytes
  kStale,     ///< eager's was new and held zeros, and replay's holds what an earlier call left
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
  bool changed = true;  ///< false if neither eager nor replay changed it
};

struct OperationOutcome {
  std::vector<BufferRead> reads;
  std::vector<BufferWrite> writes;

  /// Its kernel's effects are unknown and one of its results is right, so the others may be workspaces.
  bool partly_right = false;
};

struct SlowCall {
  const Program& program;
  RegionId region{};
  const Observations& observations;
  size_t case_index = 0;  ///< one of the observed cases
  bool clear_scratch = true;
};

/// Runs the call's operations and leaves it open, so that its buffers can be read. A guard that fails ends
/// the call, and is the first operation to have no outcome.
Table<OperationId, OperationOutcome> compare_operations(const SlowCall& call, Session& session,
                                                        HostCall& host);

}  // namespace leapp
