#pragma once

#include "record/event_writer.h"

namespace leapp::record {

/// Remembers how the program sets up the allocations that it makes between one region's calls. Whether a call
/// will use such an allocation is not known until the call has ended, so nothing is written before then.
class SetupLog {
 public:
  /// Follows the allocations that are made from now on, as well as those that have work in the log already.
  void call_ended(const Memory& memory);

  /// The step's pointers through which it may write an allocation that is followed.
  std::vector<journal::WatchedPointer> targets_of(const journal::WatchedStep& step) const;

  /// Adds work from outside the region's calls, in place of an earlier repeat of it. `kernel` is null unless
  /// the step is a launch.
  void add(const journal::WatchedStep& step, const std::shared_ptr<LiveKernel>& kernel, const Memory& memory);

  /// The work that may have written these allocations, in order. Defines its kernels in the journal.
  std::vector<journal::WatchedStep> work_on(const AllocationSet& allocations, EventWriter& events) const;

  /// Numbers an allocation among those made since the previous call, and so alike in each turn of a loop.
  uint64_t ordinal_of(journal::AllocationId id) const;

 private:
  struct Entry {
    uint64_t number = 0;
    journal::WatchedStep step;
    std::weak_ptr<LiveKernel> kernel;  ///< expires when its module is unloaded
  };
  using Entries = std::map<std::string, std::shared_ptr<const Entry>>;  ///< by a key that repeats share

  void forget_freed(const Memory& memory);

  journal::AllocationId first_new_{};
  std::map<journal::AllocationId, Entries> entries_;
  uint64_t added_ = 0;
};

}  // namespace leapp::record
