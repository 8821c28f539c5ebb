#pragma once

// The driver runs a graph on a few internal streams, and a dependency between two of those costs more than
// one within a stream. So steps are dealt into chains, the longest path first, and it is along a chain that
// a kernel may start early.

#include <functional>

#include "runtime/call_plan.h"

namespace leapp {

/// How a call becomes a graph. Every choice gives the same results.
struct Schedule {
  static constexpr uint32_t kMaxLanes = 8;
  static constexpr uint32_t kAnyLanes = 0;             ///< as many as the dependencies allow
  static constexpr uint32_t kUsualLanes = UINT32_MAX;  ///< whatever suits most calls of that shape

  bool in_order = false;  ///< one chain in the program's order; `lanes` and `priorities` are then ignored
  uint32_t lanes = kUsualLanes;  ///< at most this many chains
  bool early_starts = true;      ///< start a kernel during the one before it in its chain, where that is safe
  bool unreleased_starts = true;  ///< also during one that never says when the next may start
  bool prefetch = true;         ///< if the constants do not fit the cache, bring each in just before its use
  bool priorities = false;      ///< let the critical path go first when the GPU is full
  bool inputs_in_place = true;  ///< where they can be; one launch that copies them all may cost less
  bool outputs_in_place = true;
  bool busy_inputs_in_place = false;  ///< also those that are `CallPort::busy`
  bool merged_transfers = true;       ///< copies and fills that are ready together share a launch

  /// Kernels with no preference ask for all the shared memory. Those that divide a multiprocessor's memory in
  /// the same way can share it, at the price of their cache.
  bool most_shared_memory = false;

  bool operator==(const Schedule&) const = default;
};

/// What the traced program did, with nothing rearranged.
constexpr Schedule kInOrder{.in_order = true,
                            .early_starts = false,
                            .prefetch = false,
                            .inputs_in_place = false,
                            .outputs_in_place = false,
                            .merged_transfers = false};

/// Whether `later` may start before `earlier` has ended, which it depends on.
using MayOverlap = std::function<bool(const CallStep& earlier, const CallStep& later)>;

/// The same steps, in an order and with dependencies that imply the given ones.
std::vector<CallStep> arrange(std::vector<CallStep> steps, const Schedule& schedule,
                              const MayOverlap& may_overlap);

}  // namespace leapp
