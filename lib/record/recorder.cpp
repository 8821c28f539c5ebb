#include "record/recorder.h"

#include <pthread.h>
#include <unistd.h>

#include "base/text.h"

namespace leapp::record {

Recorder* recorder() {
  static Recorder* const kRecorder = []() -> Recorder* {
    const char* text = std::getenv(journal::kSettingsVariable);
    const auto settings = text != nullptr ? journal::decode_settings(text) : std::nullopt;
    if (!settings) return nullptr;
    pthread_atfork(nullptr, nullptr, [] { recorder()->recording().disable_after_fork(); });
    return new Recorder{*settings};
  }();
  return kRecorder;
}

void Recorder::announce_cubin(ByteSpan image) noexcept try {
  if (!recording_.is_disabled()) cuda_.modules.announce(image);
} catch (...) {  // NOLINT(bugprone-empty-catch): a launch from this module is then refused
}

void Recorder::enter(const ApiCall& call) noexcept {
  this_thread().saw_callback = true;
  if (recording_.is_disabled() || this_thread().is_nested()) return;
  boundaries_.look_for_boundary(call);
  recording_.guarded([&] {
    if (Modules::has_unassigned_cubins()) {
      const auto lock = recording_.lock();
      cuda_.modules.assign_cubins(nullptr);
    }
    if (submits_work(call) || Graphs::launches(call)) return enter_submission(call);
    before_other(call);
  });
}

void Recorder::leave(const ApiCall& call, bool succeeded) noexcept {
  const RecorderThread& thread = this_thread();
  if (thread.in_recorder) return;
  if (thread.in_submission) {
    if (call.id != thread.submission_id) return;
    recording_.guarded([&] {
      if (thread.holds_lock) return leave_kept_submission(call, succeeded);
      leave_watched_submission(call, succeeded);
    });
    return;
  }
  if (recording_.is_disabled()) return;
  recording_.guarded([&] {
    if (Modules::has_unassigned_cubins()) {
      const auto lock = recording_.lock();
      const RelaxedCapture relaxed;
      cuda_.modules.assign_cubins(succeeded ? &call : nullptr);
    }
    if (succeeded) cuda_.modules.ptx_sources().after(call);
    if (succeeded || call.ends_capture()) after_other(call);
  });
}

void Recorder::enter_submission(const ApiCall& call) {
  if (recording_.level() == RecordLevel::kNone && !between_calls_.is_active() && !watcher_.is_active())
    return;
  const bool needs_site = recording_.level() == RecordLevel::kFull || between_calls_.follows_data();
  journal::Site site = needs_site ? site_if_region_thread() : journal::Site{};
  auto lock = recording_.lock();
  if (recording_.is_disabled()) return;
  const RelaxedCapture relaxed;
  std::optional<Batch> batch = cuda_.decode_unless_captured(call);
  if (!batch) return;
  // Another thread may have begun or ended a call before this one got the lock.
  const RecordLevel level = recording_.level();
  if (level == RecordLevel::kNone ? between_calls_.is_active()
                                  : level == RecordLevel::kWatch && between_calls_.follows_data())
    between_calls_.record(*batch, call.context, site);
  if (level != RecordLevel::kNone) {
    calls_.count_operations(batch->requests.size());
    for (const GraphMemory& memory : batch->graph_memory)
      cuda_.memory.add_graph_memory(memory.address, memory.size_bytes, call.context);
  }
  // A host function may still be writing the bytes that this driver call is about to upload.
  if (level == RecordLevel::kFull) cuda_.wait_for_host_functions();
  RecorderThread& thread = this_thread();
  thread.submission_id = call.id;
  thread.wants_site = watcher_.is_active() && watcher_.enter(*batch, call.context);
  if (level != RecordLevel::kFull) {
    // The lock is not held during the driver call, so watching makes no thread wait for another's work.
    thread.in_submission = watcher_.is_active();
    if (level == RecordLevel::kWatch) allow_reading(batch->graph_memory);
    return;
  }

  pending_ = recording_.events().prepare(*batch, call.context, Detail::kContents);
  journal::Submission& submission = pending_->submission;
  calls_.save_targets_before(submission);
  submission.thread = gettid();
  submission.logging = thread.logging_depth > 0;
  submission.site = std::move(site);
  if (thread.labels != nullptr) submission.label = joined(*thread.labels, "/");

  deadline_.emplace(cuda_.watchdog,
                    submission.work.empty() ? std::string{call.name} : *submission.work.back().signature);
  thread.in_submission = thread.holds_lock = true;
  lock.release();  // leaves the mutex locked, for `leave_kept_submission` to adopt
}

void Recorder::leave_kept_submission(const ApiCall& call, bool succeeded) {
  const auto lock = recording_.adopt_lock();
  this_thread().in_submission = this_thread().holds_lock = false;
  deadline_.reset();
  PendingSubmission pending = *std::exchange(pending_, std::nullopt);
  if (recording_.is_disabled()) return;
  const RelaxedCapture relaxed;
  watcher_.leave(succeeded, pending.submission.site);
  if (!succeeded) return;
  cuda_.modules.assign_cubins(&call);
  for (std::string& what : pending.unmodelled)
    calls_.write_unmodelled(std::move(what), pending.submission.site);
  allow_reading(pending.graph_memory);
  // With driver 580, a wait for the stream from this callback has returned before an updated graph had run.
  if (Graphs::launches(call)) cuda_.synchronize();
  recording_.events().finish(pending);
  calls_.add_to_kept_calls(pending.submission);
}

void Recorder::leave_watched_submission(const ApiCall& call, bool succeeded) {
  this_thread().in_submission = false;
  if (recording_.is_disabled()) return;
  const journal::Site site = this_thread().wants_site ? site_if_region_thread() : journal::Site{};
  const auto lock = recording_.lock();
  if (recording_.is_disabled()) return;
  const RelaxedCapture relaxed;
  cuda_.modules.assign_cubins(succeeded ? &call : nullptr);
  watcher_.leave(succeeded, site);
}

void Recorder::allow_reading(const std::vector<GraphMemory>& graph_memory) {
  for (const GraphMemory& memory : graph_memory) {
    if (memory.outlives_launch) cuda_.memory.make_readable(memory.address, memory.size_bytes);
  }
}

void Recorder::before_other(const ApiCall& call) {
  if (call.queues_host_function()) watcher_.note_host_function();
  if (recording_.level() != RecordLevel::kNone && !is_harmless(call.name)) {
    const journal::Site site =
        recording_.level() == RecordLevel::kFull ? site_if_region_thread() : journal::Site{};
    const auto lock = recording_.lock();
    calls_.write_unmodelled(formatted("the driver call {}", call.name), site);
  }
  if (!DriverState::concerns_entry(call)) return;
  const auto lock = recording_.lock();
  cuda_.before(call);
}

void Recorder::after_other(const ApiCall& call) {
  if (call.makes_texture()) {
    const auto lock = recording_.lock();
    recording_.note_texture();
  }
  const auto ordering = recording_.level() == RecordLevel::kFull ? ordering_of(call) : std::nullopt;
  if (!ordering && !DriverState::concerns_exit(call)) return;
  const auto lock = recording_.lock();
  if (recording_.is_disabled()) return;
  if (ordering) recording_.write(*ordering);
  // New memory holds whatever was there, old pointers included. Zeros keep those out of the recording.
  // Without markers, such bytes in a result that is allocated before its call would also look like an input.
  const bool zero_new_memory = recording_.level() == RecordLevel::kFull ||
                               (recording_.settings().infers_ports() && !recording_.is_complete());
  cuda_.after(call, recording_.settings(), zero_new_memory);
}

}  // namespace leapp::record
