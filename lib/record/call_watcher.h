#pragma once

#include "record/recording.h"
#include "record/setup_log.h"
#include "record/value_log.h"
#include "record/watch_sampler.h"

namespace leapp::record {

/// Records the calls that are watched: those that follow a kept call of their region, and are not kept
/// themselves. It notes their operations and arguments, and the work between them that names memory which
/// they or the kept call use. It never waits for the GPU and reads no device memory. Judging is left to
/// recovery.
///
/// The caller must hold the recording's lock, except for `is_active` and `note_host_function`.
class CallWatcher {
 public:
  explicit CallWatcher(Recording& recording) : recording_(recording) {}

  /// Whether some region's next call may be watched, so that submissions must be passed to `enter`.
  bool is_active() const { return active_; }

  /// Starts watching the region afresh, with this call as the one that later calls should repeat.
  void kept_call_ended(const std::string& region, const OpenCall& call);

  /// Opens a watched call, or stops watching the region if `call` is at another level.
  void call_began(const std::string& region, const OpenCall& call, std::vector<std::string> out_of_turn_with);

  /// These four need an open watched call of the region. `mark_port` throws Error if the marker is
  /// malformed.
  void mark_port(const leapp_marker& marker);
  void mark_generator(const journal::GeneratorMarker& generator) {
    regions_.at(generator.region).values.mark_generator(generator);
  }
  void call_ended(const std::string& region);
  void call_dropped(const std::string& region);

  /// Adds the marker to every open watched call.
  void mark_control(const journal::ControlMarker& marker);

  /// Call this on entry to a driver call that submits work, while its arguments are as the program gave them.
  /// Returns whether `leave` would like the driver call's site, which is too slow to find every time.
  bool enter(const Batch& batch, CUcontext context);

  /// Call this on exit from the same driver call, on the same thread.
  void leave(bool succeeded, const journal::Site& site);

  /// Notes that this thread did something that replay cannot reproduce.
  void note_unmodelled(const std::string& what);

  /// A host function may write an upload's bytes after the upload has been submitted. From now on, the bytes
  /// of uploads are therefore not read.
  void note_host_function() { has_host_functions_ = true; }

  /// Writes each region's latest watched call, unless the journal has that call already.
  void write_latest_calls();

 private:
  /// A step whose driver call has not returned yet.
  struct PendingStep {
    journal::WatchedStep step;
    std::shared_ptr<LiveKernel> kernel;  ///< set for a launch

    /// Set if the step may write an allocation that a kept call used, and that no open call is using. It is
    /// the same for repeats of the step.
    std::map<std::string, std::string> key_by_region;
    std::vector<std::string> sets_up_for;  ///< the regions whose SetupLog follows a target of the step
    bool is_finished =
        false;             ///< it is no node of a graph, so a download to pageable memory is over on return
    std::string site_key;  ///< empty if the step needs no site
  };

  struct Pending {
    std::vector<PendingStep> steps;
    std::vector<std::string> unmodelled;
  };

  struct RegionState {
    bool active = false;
    WatchSampler sampler;
    AllocationSet kept_lasting;  ///< what the latest kept call used, apart from its inputs and state
    size_t most_steps = 0;
    uint64_t calls_since_kept = 0;

    /// The work since the previous call, by its key. Only the last repeat counts, and it is numbered in
    /// order.
    std::map<std::string, std::pair<uint64_t, journal::WatchedStep>> before;
    std::vector<journal::WatchedStep> before_kept_call;
    SetupLog setup;
    ValueLog values;
    bool has_dropped_call = false;  ///< since the previous call

    std::optional<journal::WatchedCall> open;
    uint64_t thread = 0;  ///< the thread that began `open`
    std::map<std::string, journal::WatchedStep>
        next_states;                             ///< by name, of the state that is updated in place
    std::optional<journal::WatchedCall> latest;  ///< unset once it has been written

    journal::WatchCount count;
    std::optional<uint64_t> count_position;  ///< where the journal holds `count`
  };

  void set_active(RegionState& state, bool active);
  static std::vector<journal::WatchedStep> take_work_before(RegionState& state);
  void choose_site_key(PendingStep& pending) const;
  std::optional<PendingStep> describe(const Request& request, bool in_call);
  void describe_transfer(const Request& request, const journal::Work& work, journal::WatchedStep& step);
  bool can_read_now(const journal::CopyWork& upload) const;
  std::vector<journal::WatchedPointer> pointers_in(ByteSpan bytes) const;
  void add_place(uint64_t at, uint64_t address, journal::WatchedStep& step) const;
  void add(PendingStep& pending);

  /// Reads the value of the call's last step, if that is a download of a flag and has not been read yet. A
  /// download to pageable memory has finished when it returns. One to pinned memory has finished by the time
  /// that the host acts on its value, and so is read only once the host has done something else.
  void read_flag(RegionState& state, bool host_has_gone_on) const;
  void write_latest(RegionState& state);

  Recording& recording_;
  std::atomic<bool> active_ = false;
  std::atomic<bool> has_host_functions_ = false;
  std::map<std::string, RegionState> regions_;
  std::map<uint64_t, Pending> pending_;  ///< by thread
  std::map<std::string, journal::Site> sites_;
  AllocationSet download_targets_;  ///< pinned host memory, which a download may still be filling
  uint64_t steps_added_ = 0;
};

}  // namespace leapp::record
