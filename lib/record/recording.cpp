#include "record/recording.h"

#include <fcntl.h>
#include <unistd.h>

namespace leapp::record {

RecorderThread& this_thread() {
  static thread_local RecorderThread state;
  return state;
}

journal::Site site_if_region_thread() {
  return this_thread().has_begun_call ? calling_site() : journal::Site{};
}

std::unique_lock<std::mutex> Recording::lock() {
  std::unique_lock held{mutex_};
  for (CUcontext context : subscription_.take_destroyed_contexts()) cuda_.forget(context);
  return held;
}

bool Recording::claim_journal() {
  if (claimed_) return true;
  Descriptor file{open(settings_.journal_path().c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600)};
  if (!file && (errno == EEXIST || errno == ENOENT)) {
    disabled_ = true;
    return false;
  }
  claimed_ = true;
  if (!file) throw errno_error("cannot write the recording", "set TMPDIR to a folder that can be written");
  events_.emplace(cuda_.memory, cuda_.gpu, std::move(file), settings_.pools_on);
  if (has_texture_) write(journal::TextureMade{});
  cuda_.watchdog.start(std::chrono::seconds{settings_.gpu_timeout_s},
                       [this](const Problem& problem) { fail(problem); });
  return true;
}

void Recording::note_texture() {
  if (!std::exchange(has_texture_, true) && events_ && !disabled_) write(journal::TextureMade{});
}

void Recording::set_complete() {
  write(journal::Complete{});
  complete_ = true;
  if (is_only_watching()) journal::create_flag(settings_.watch_path());
}

void Recording::fail(const Problem& problem) noexcept {
  if (disabled_) return;
  if (!claimed_) {
    // This may be a helper process, whose trouble does not matter. The problem is reported later if the
    // process begins a kept call.
    subscription_.set_problem(problem);
    return;
  }
  try {
    if (!events_) throw Error{problem};
    write(is_only_watching() ? journal::Event{journal::WatchFailure{problem.summary + ": " + problem.cause}}
                             : journal::Failure{problem});
  } catch (...) {
    if (!is_only_watching())
      std::ignore = symlink(current_problem().cause.c_str(), settings_.write_error_path().c_str());
  }
  stop_program();
}

void Recording::stop_program() noexcept {
  disable();
  // What the program has printed so far must not die with it.
  for (FILE* stream : {stdout, stderr}) {
    if (ftrylockfile(stream) != 0) continue;
    fflush(stream);
    funlockfile(stream);
  }
  journal::create_flag(settings_.stop_path());
}

}  // namespace leapp::record
