#pragma once

// Converts the steps of kept calls to the trees of flow_tree.h, and back. A step that a call has borrowed
// from another call, or from another trip, becomes new work with the addresses of the call that borrows it.

#include <map>
#include <span>

#include "recover/flow_tree.h"

namespace leapp::recover {

/// Describes a step of a kept call as the recorder describes one of a watched call.
journal::WatchedStep outline_of(const Journal& journal, const RecordedStep& step);

/// Makes up the allocations that one call would have made in the bodies that it did not run.
class BorrowedTemporaries {
 public:
  explicit BorrowedTemporaries(Journal& journal) : journal_(journal) {}

  /// Adds an allocation like `id` to the journal, the first time that it is asked about `id`.
  AllocationId stand_in_for(AllocationId id);

 private:
  Journal& journal_;
  std::map<AllocationId, AllocationId> stand_ins_;
};

/// Gives each call the steps of its tree, and the contents of the allocations that only borrowed steps reach.
/// The trees must have been made from the calls' present steps, and point to freed steps afterwards.
void replace_steps(const Journal& journal, RegionCalls& region, std::span<const FlowSteps> trees);

}  // namespace leapp::recover
