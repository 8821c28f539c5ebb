#pragma once

#include "record/call_counter.h"
#include "record/driver_state.h"
#include "record/event_writer.h"
#include "record/subscription.h"

namespace leapp::record {

/// What the recorder knows about the current thread. It has no destructor, because the destructors of
/// `thread_local` objects run before the last callbacks of an exiting process.
struct RecorderThread {
  bool in_recorder = false;    ///< the recorder is running, so any driver call is the recorder's own
  bool in_submission = false;  ///< a driver call that is recorded or watched is under way
  bool holds_lock =
      false;  ///< that driver call is part of a kept call, and this thread holds the lock for it
  bool wants_site = false;                     ///< CallWatcher has asked for that driver call's site
  CUpti_CallbackId submission_id = 0;          ///< the function of that driver call
  bool saw_callback = false;                   ///< set by every callback for the entry to a driver call
  bool has_begun_call = false;                 ///< this thread has begun a call of some region
  int logging_depth = 0;                       ///< the number of open logging scopes
  std::vector<std::string>* labels = nullptr;  ///< the open labels, outermost first; never freed

  /// Whether a callback or a marker that arrives now is nested in one that the recorder is already handling.
  bool is_nested() const { return in_recorder || in_submission; }
};

RecorderThread& this_thread();

/// Where the program made the current driver call, if this thread has begun a call. Any other thread gets an
/// empty site: it may belong to a framework, and would wait for Python's interpreter lock at a bad moment.
/// The caller must not hold the recording's lock.
journal::Site site_if_region_thread();

/// What all parts of the recorder share: the settings, the lock, the driver's state and the journal. It also
/// decides whether this process is the recorded one, and ends the recording when something fails.
///
/// During a kept call, the lock is held from the entry to each driver call that submits work until that work
/// has finished on the GPU. The journal thus has one serial order, whatever threads and streams the program
/// uses.
class Recording {
 public:
  explicit Recording(journal::Settings settings) : settings_(std::move(settings)) {}

  const journal::Settings& settings() const { return settings_; }
  Subscription& subscription() { return subscription_; }
  DriverState& cuda() { return cuda_; }

  /// These three need the lock, and a successful `claim_journal`.
  EventWriter& events() { return *events_; }
  ContentTracker& content_tracker() { return events_->content_tracker(); }
  void write(const journal::Event& event) { events_->writer().write(event); }

  /// Whether another process is the recorded one, or the recording is over. This needs no lock.
  bool is_disabled() const { return disabled_; }

  /// Whether this process is the recorded one. This needs no lock.
  bool has_claimed_journal() const { return claimed_; }

  /// Whether every region has had its kept calls. Unless the user asked to wait for the program, only
  /// watching is left then, and a failure merely ends that. These need no lock.
  bool is_complete() const { return complete_; }
  bool is_only_watching() const { return complete_ && !settings_.wait; }

  /// Says so in the journal, and to `leapp trace`. Needs the lock.
  void set_complete();

  /// The highest level that any open call asks for. Reading it needs no lock.
  RecordLevel level() const { return level_; }
  void set_level(RecordLevel level) { level_ = level; }

  /// Takes the lock, then forgets the contexts that were destroyed since the lock was last taken.
  std::unique_lock<std::mutex> lock();

  /// Takes over the lock that this thread left held in an earlier callback.
  std::unique_lock<std::mutex> adopt_lock() { return {mutex_, std::adopt_lock}; }

  /// Runs `body` on behalf of a callback or a marker; the caller must not hold the lock unless `body` adopts
  /// it. Driver calls that `body` makes are not recorded, and the program's `errno` is preserved. An
  /// exception never escapes: in the recorded process it is written to the journal and ends the recording.
  template <typename Body>
  void guarded(Body body) noexcept {
    RecorderThread& thread = this_thread();
    const int program_errno = errno;
    thread.in_recorder = true;
    try {
      body();
    } catch (...) {
      const Problem problem = current_problem();
      const std::lock_guard held{mutex_};
      fail(problem);
    }
    if (level_ != RecordLevel::kNone) zero_unused_stack();
    thread.in_recorder = false;
    errno = program_errno;
  }

  /// Makes this process the recorded one by creating the journal, unless it has done so already. Returns
  /// false, and disables the recording, if another process came first or the folder is gone. Needs the lock.
  bool claim_journal();

  /// Puts TextureMade in the journal, now or once there is a journal. Needs the lock.
  void note_texture();

  /// Ends the recording, and lets the program run on.
  void disable() noexcept {
    disabled_ = true;
    level_ = RecordLevel::kNone;
  }

  /// Disables the recording, flushes the program's output, and asks `leapp trace` to end the program.
  void stop_program() noexcept;

  /// Call this in the child of a fork, which must leave its parent's journal alone. The child can still
  /// become the recorded process if its parent had neither subscribed to CUPTI nor claimed the journal.
  void disable_after_fork() noexcept {
    if (claimed_.exchange(false) || subscription_.is_active()) disabled_ = true;
  }

 private:
  void fail(const Problem& problem) noexcept;

  journal::Settings settings_;
  std::mutex mutex_;
  std::atomic<bool> disabled_ = false;
  std::atomic<bool> claimed_ = false;
  std::atomic<bool> complete_ = false;
  std::atomic<RecordLevel> level_ = RecordLevel::kNone;
  bool has_texture_ = false;
  Subscription subscription_;
  DriverState cuda_;
  std::optional<EventWriter> events_;
};

}  // namespace leapp::record
