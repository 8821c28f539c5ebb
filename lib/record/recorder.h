#pragma once

#include "record/boundary_detector.h"

namespace leapp::record {

/// Owns the parts of the recorder, and passes each of CUPTI's callbacks to the parts that it concerns. One
/// Recorder exists in each process that loads the library under `leapp trace`. It is never destroyed, because
/// callbacks still arrive while the process exits.
///
/// Throughout this folder, a "call" is one run of a region, and a "driver call" is a call of a CUDA function.
/// A "kept" call is one that is recorded in full.
class Recorder {
 public:
  explicit Recorder(const journal::Settings& settings) : recording_(settings) {}

  Recording& recording() { return recording_; }
  BoundaryDetector& boundaries() { return boundaries_; }

  /// Handle the entry to and the exit from any driver call, on the thread that makes it.
  void enter(const ApiCall& call) noexcept;
  void leave(const ApiCall& call, bool succeeded) noexcept;

  /// Handles CUPTI's report that a cubin is being loaded.
  void announce_cubin(ByteSpan image) noexcept;

 private:
  /// Handles the entry to a launch, a copy, a fill or a graph launch. If the exit must be
  /// handled too, it sets `RecorderThread::in_submission`. During a kept call, it returns with the lock held.
  void enter_submission(const ApiCall& call);

  /// Handles the exit from that driver call in a kept call. It waits for the work to finish, writes the work
  /// to the journal, and releases the lock.
  void leave_kept_submission(const ApiCall& call, bool succeeded);

  /// Handles the exit from that driver call at any other time.
  void leave_watched_submission(const ApiCall& call, bool succeeded);

  /// Lets later kept calls read the memory that a launched graph leaves allocated.
  void allow_reading(const std::vector<GraphMemory>& graph_memory);

  /// Handles the entry to a driver call that submits no work.
  void before_other(const ApiCall& call);

  /// Handles the exit from a driver call that is not being recorded as a submission.
  void after_other(const ApiCall& call);

  Recording recording_;
  DriverState& cuda_ = recording_.cuda();
  BetweenCallsRecorder between_calls_{recording_};
  CallWatcher watcher_{recording_};
  CallRecorder calls_{recording_, between_calls_, watcher_};
  BoundaryDetector boundaries_{recording_, calls_};

  // These last from `enter_submission` to `leave_kept_submission`, and belong to the thread that holds the
  // lock.
  std::optional<PendingSubmission> pending_;
  std::optional<Watchdog::Deadline> deadline_;
};

/// This process's recorder, which is created on first use. Null unless the process runs under `leapp trace`.
Recorder* recorder();

}  // namespace leapp::record
