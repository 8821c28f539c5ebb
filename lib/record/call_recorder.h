#pragma once

#include "record/between_calls_recorder.h"
#include "record/call_watcher.h"

namespace leapp::record {

/// Records the calls of regions: their beginnings and ends, and their ports. It passes watched calls on to a
/// CallWatcher, and decides when the program is ended. Except where noted, the caller must hold the
/// recording's lock. A misused marker throws Error.
class CallRecorder {
 public:
  CallRecorder(Recording& recording, BetweenCallsRecorder& between_calls, CallWatcher& watcher)
      : recording_(recording), between_calls_(between_calls), watcher_(watcher) {}

  /// Runs `body`, which may begin or end calls, with the lock held and the journal claimed; the caller must
  /// not hold the lock. Does nothing in a nested callback or if the recording is disabled. Never returns if
  /// the recording ends here, because `leapp trace` then ends the program.
  void at_boundary(const std::function<void()>& body) noexcept;

  /// These three may be called only from the body of `at_boundary`. Beginning a call drops the region's open
  /// call.
  void handle(const leapp_marker& marker);
  void begin_call(const std::string& region, journal::Boundary boundary);
  void end_call(const std::string& region);

  static bool is_control(const leapp_marker& marker) {
    return marker.kind >= LEAPP_MARKER_WHILE && marker.kind <= LEAPP_MARKER_END_IF;
  }

  bool is_open(const std::string& region) { return counter_.find(region) != nullptr; }

  /// Whether every region that the user asked for has begun a call. This needs no lock.
  bool has_every_region() const { return has_every_region_; }

  /// Saves the contents of each allocation that a submission is about to overwrite. With `--region
  /// kernel:NAME`, a call's last uploads, copies and fills prepare the next call. Recovery removes them, and
  /// needs the earlier contents.
  void save_targets_before(const journal::Submission& submission);

  /// Adds a submission that succeeded to every open kept call.
  void add_to_kept_calls(const journal::Submission& submission);

  /// Counts operations towards every open call. Throws Error if a call has too many while the recording still
  /// needs kept calls.
  void count_operations(size_t count);

  /// Writes an Unmodelled event, unless the same one has been written since the latest call began.
  void write_unmodelled(std::string what, const journal::Site& site);

 private:
  /// Acts on what the body of `at_boundary` has changed, and ends the program if that has run long enough.
  void after_boundary();
  bool is_time_to_stop() const;

  /// Runs as the program exits with `status`, once the recording is complete. Unless the user asked to
  /// wait, it finishes the exit, and then has `leapp trace` end whatever else the command has started.
  void at_exit(int status) noexcept;

  void drop_call(const std::string& region);
  void finish(const leapp_marker& marker);
  void mark_port(const leapp_marker& marker);
  void mark_generator(const leapp_marker& marker);
  void mark_control(const leapp_marker& marker);

  /// Saves the intermediate contents of a kept call that has just ended, if it may have done one-off work.
  void save_versions(const std::string& region, const OpenCall& call);

  /// Call this before reading a kept call's values, and keep `relaxed` alive until they have been read.
  void prepare_to_read(std::optional<RelaxedCapture>& relaxed);

  Recording& recording_;
  BetweenCallsRecorder& between_calls_;
  CallWatcher& watcher_;
  CallCounter counter_{recording_.settings()};
  std::atomic<bool> has_every_region_ = false;
  std::chrono::steady_clock::time_point complete_since_;
  std::atomic<bool> exiting_ = false;  ///< no thread may be held now, because a destructor may wait for it
  std::map<std::string, Digest> latest_work_;  ///< by region, of the signatures of its latest kept call
  std::set<std::string> unmodelled_;           ///< those written since the latest call began
};

}  // namespace leapp::record
