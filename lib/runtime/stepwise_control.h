#pragma once

// In a call that runs one operation at a time, the host steers loops and branches, so that experiments can
// stop at each operation in them. The model's context must be current for both functions.

#include <functional>

#include "runtime/lowered_call.h"

namespace leapp {

/// Issues an operation that has no blocks. Returns false to abandon the call.
using IssueOperation = std::function<bool(const Operation&)>;

/// Calls `issue` with `operation`, or if that is a loop or a branch, with each operation that it runs, as
/// often as it runs it. It waits for `stream` at each flag. Returns false as soon as `issue` does.
bool follow_control(const LoweredCall& call, const Operation& operation, CUstream stream,
                    const IssueOperation& issue);

/// Puts one launch on the stream. A launch that sets conditions gets a graph of its own.
CUresult issue_alone(const LoweredCall& call, const DriverLaunch& launch, CUstream stream);

}  // namespace leapp
