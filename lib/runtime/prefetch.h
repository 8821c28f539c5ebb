#pragma once

// A model whose weights do not fit the GPU's cache reads each from memory in every call. A launch with few
// thread blocks then spends much of its time waiting, while memory has bandwidth to spare.

#include "runtime/call_plan.h"
#include "runtime/lowered_call.h"

namespace leapp {

/// Adds a chain of steps, each of which brings a group of constants into the cache while the operations that
/// read the previous group run. No operation waits for them. A call gets none if it has guards, or if its
/// constants can stay in the cache from one call to the next.
void add_prefetches(const Program& program, uint64_t cache_bytes, std::vector<CallStep>& steps);

DriverLaunch prefetch_launch(const LoweredCall& call, const PrefetchStep& step);

}  // namespace leapp
