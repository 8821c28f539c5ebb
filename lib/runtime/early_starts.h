#pragma once

#include "runtime/call_plan.h"
#include "runtime/lowered_call.h"

namespace leapp {

/// Whether `later` may start before `earlier` has ended, although it depends on it. Both are steps of
/// `block`.
///
/// A kernel that waits first may start during any other. A vendor's, which is never changed, may start only
/// where its library asked for that: during the kernel that came just before it in the traced program, and
/// only if that kernel is unchanged too. A kernel that waits first lets the next one start at once, which is
/// sooner than it did in the traced program, and vendors' kernels have been known to read before their wait.
bool may_overlap(const LoweredCall& call, const Block& block, const CallStep& earlier, const CallStep& later);

}  // namespace leapp
