#pragma once

#include "record/recording.h"

namespace leapp::record {

/// Records the work outside kept calls that recovery has to know about. That work is not waited for, and no
/// device memory is read for it. There are three kinds:
///
/// - Work that may write an allocation which a kept call used, other than for an input or a state. The
///   program may be resetting that allocation. Repeats of the same work are recorded once.
/// - Downloads from those allocations, if a region has no markers. They show which allocations are outputs.
/// - With several regions, all work on the allocations downstream of a region, so that recovery can tell
///   whether an output arrives unchanged at another region's input. An allocation is downstream if the
///   region's latest kept call reached it, or if later work named it together with a downstream allocation.
///
/// The caller must hold the recording's lock, except for `is_active` and `follows_data`.
class BetweenCallsRecorder {
 public:
  explicit BetweenCallsRecorder(Recording& recording) : recording_(recording) {}

  /// Whether any work outside calls may have to be recorded.
  bool is_active() const { return looks_for_writes_ || follows_data_; }

  /// Whether some allocation was downstream of a region at the latest `refresh`.
  bool follows_data() const { return follows_data_; }

  /// Stops following a region's data, because its next call has begun.
  void call_began(const std::string& region) { downstream_.erase(region); }

  /// Starts looking for work on the allocations that a kept call used.
  void kept_call_ended(const std::string& region, const OpenCall& call, bool has_several_regions);

  /// Updates `is_active` and `follows_data` after a call has begun or ended. Both are false once the
  /// recording is `complete`.
  void refresh(bool complete);

  /// Records the relevant part of a batch that is submitted while no kept call is open. During a watched
  /// call, only downstream work is relevant. Writes OmittedWork, and stops following data, if work cannot be
  /// modelled or there is too much of it.
  void record(Batch batch, CUcontext context, const journal::Site& site);

 private:
  void record_download(const CopyRequest& copy);
  bool is_relevant(const Request& request, bool look_for_writes);

  /// Adds `named` to each region's downstream allocations if those include one of them. Returns whether any
  /// did.
  bool extend_downstream(const AllocationSet& named);

  Recording& recording_;
  std::atomic<bool> looks_for_writes_ = false;
  std::atomic<bool> follows_data_ = false;
  AllocationSet used_by_calls_;     ///< reached by a kept call, in which they held no input or state
  std::set<std::string> recorded_;  ///< the writes and downloads recorded since the latest kept call
  std::map<std::string, AllocationSet> downstream_;  ///< by region
  uint64_t downstream_work_ = 0;                     ///< the amount recorded since the latest kept call
};

}  // namespace leapp::record
