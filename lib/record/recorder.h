#pragma once

#include <atomic>
#include <mutex>

#include "journal/settings.h"
#include "journal/survey.h"
#include "record/call_counter.h"
#include "record/event_writer.h"
#include "record/graphs.h"

namespace leapp::record {

/// Ties markers and driver calls to the journal. One exists in each process that loads the library, and is
/// never destroyed, because callbacks still arrive while the process exits.
///
/// While a call is kept, the lock is held from the entry of each piece of work until it has finished on the
/// GPU. The journal is thus one serial order, whatever threads and streams the program uses.
class Recorder {
 public:
  explicit Recorder(const journal::Settings& settings);

  /// Whether callbacks arrive. A problem matters only if this process turns out to place markers.
  void set_subscription(std::optional<Problem> problem);

  // None of these throws. A failure goes to the journal, and ends the recording.
  void mark(const leapp_marker& marker) noexcept;
  void enter(const ApiCall& call) noexcept;
  void leave(const ApiCall& call, bool succeeded) noexcept;
  void announce_cubin(ByteSpan image) noexcept;
  void announce_context_end(CUcontext context) noexcept;

  /// For NVTX. The token, which `close_range` takes, is zero unless the range began a call.
  using RangeToken = uint16_t;
  RangeToken open_range(const std::string& message) noexcept;
  void close_range(RangeToken token) noexcept;

  /// In the child of a fork, which must leave its parent's journal alone.
  void forked() noexcept;

 private:
  class Turn;

  template <typename Step>
  void guarded(Step step) noexcept;

  // markers.cpp
  void at_boundary(const std::function<void()>& step) noexcept;
  bool claim_journal();
  void handle(const leapp_marker& marker);
  void begin_call(const std::string& region, journal::Boundary boundary);
  void end_call(const std::string& region);
  void drop_call(const std::string& region);
  void mark_port(const leapp_marker& marker);
  void require_callbacks();
  void prepare_to_read(std::optional<RelaxedCapture>& relaxed);

  // unmarked.cpp
  bool surveys() const;
  bool selects(journal::Selector::Kind kind) const;
  bool is_selected(const journal::Selector& selector) const;
  void survey(const journal::Selector& selector) noexcept;
  RangeToken open_range(const journal::Selector& selector) noexcept;
  void close_if_open(const journal::Selector& selector) noexcept;
  void look_for_boundary(const ApiCall& call) noexcept;
  std::set<journal::Selector> selected_kernels(const ApiCall& call);
  void save_before_preparation(const journal::Submission& submission);
  void note_readbacks(const Batch& batch);

  // recorder.cpp
  void enter_work(const ApiCall& call);
  void leave_work(const ApiCall& call, bool succeeded);
  void before_other(const ApiCall& call);
  void after_other(const ApiCall& call);
  void add_graph_memory(const std::vector<GraphMemory>& memory, CUcontext context);
  void write_unmodelled(std::string what, const journal::Site& site);
  void forget_ended_contexts();
  void fail(const Problem& problem) noexcept;
  void stop_program() noexcept;

  journal::Settings settings_;
  std::mutex mutex_;
  std::atomic<bool> inert_ = false;  ///< another process is the traced one, or the recording is over
  std::atomic<bool> claimed_ = false;
  std::atomic<RecordLevel> level_ = RecordLevel::kNone;
  std::atomic<bool> subscribed_ = false;
  std::optional<Problem> subscription_problem_;

  Watchdog watchdog_;
  Gpu gpu_{watchdog_};
  Memory memory_;
  Modules modules_;
  Graphs graphs_{modules_};
  CallCounter counter_;
  std::optional<EventWriter> events_;

  journal::SurveyWriter survey_{settings_.folder};
  std::atomic<bool> schedule_has_every_region_ = false;
  std::map<std::string, std::set<journal::Selector>> selectors_of_kernel_;  ///< by symbol

  int captures_ = 0;  ///< streams being captured now
  bool complete_ = false;
  bool host_function_queued_ = false;
  std::set<Digest> summarised_;
  std::set<std::string> unmodelled_;  ///< written since the latest call began

  // Between kept calls, work is noted if it names one of their buffers that is no input or state.
  std::atomic<bool> watching_ = false;
  std::set<journal::AllocationId> watched_;
  std::set<std::string> noted_between_calls_;

  // With several regions, so is all work on their trails that no kept call holds.
  std::atomic<bool> following_ = false;
  Trails trails_;

  // The work in progress, owned by the thread that holds the lock.
  std::optional<PendingSubmission> pending_;
  std::vector<GraphMemory> pending_graph_memory_;
  std::optional<Watchdog::Deadline> pending_deadline_;

  /// For what arrives while the driver holds locks of its own: ended contexts, and the subscription.
  std::mutex ended_mutex_;
  std::vector<CUcontext> ended_contexts_;
};

/// What the recorder knows of the current thread. It has no destructor: those of `thread_local` objects run
/// before the last callbacks of an exiting process.
struct ThreadState {
  bool inside = false;      ///< the recorder is running, so driver calls are its own
  bool heard = false;       ///< a callback has thread_has_unassigned
  bool holds_work = false;  ///< between the entry and the exit of recorded work
  CUpti_CallbackId work_id = 0;
  bool marks = false;  ///< it has begun a call
  int logging = 0;
  std::vector<std::string>* labels = nullptr;
};

ThreadState& this_thread();

/// The recorder's lock, and the re-entry guard. Driver calls made during a turn are the recorder's own.
class Recorder::Turn {
 public:
  explicit Turn(Recorder& recorder) : lock_(recorder.mutex_) { recorder.forget_ended_contexts(); }
  Turn(Recorder& recorder, std::adopt_lock_t adopt) : lock_(recorder.mutex_, adopt) {}

  /// Leaves the lock held, for a later turn of this thread to adopt.
  void keep_lock() { lock_.release(); }

 private:
  std::unique_lock<std::mutex> lock_;
};

template <typename Step>
void Recorder::guarded(Step step) noexcept {
  ThreadState& thread = this_thread();
  const int program_errno = errno;
  thread.inside = true;
  try {
    step();
  } catch (...) {
    const Problem problem = current_problem();
    const std::lock_guard lock{mutex_};
    fail(problem);
  }
  if (level_ == RecordLevel::kFull) zero_unused_stack();
  thread.inside = false;
  errno = program_errno;
}

}  // namespace leapp::record
