// The recorder's answers to markers. Its answers to driver calls are in recorder.cpp.
#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "base/text.h"
#include "record/recorder.h"

namespace leapp::record {
namespace {

using journal::kLongestName;

Error misuse(std::string cause, std::string remedy) {
  return Error{{.code = ExitCode::kRefused,
                .summary = "a marker is misused",
                .cause = std::move(cause),
                .remedy = std::move(remedy)}};
}

std::string name_in(const char* text, std::string_view what) {
  const std::string name = text != nullptr ? std::string{text, strnlen(text, kLongestName + 1)} : "";
  if (!name.empty() && name.size() <= kLongestName && is_utf8(name)) return name;
  throw misuse(formatted("the name of a {} is empty, too long or not UTF-8", what),
               formatted("give it a UTF-8 name of 1 to {} bytes", kLongestName));
}

/// False for any other kind of marker.
bool handle_scope(const leapp_marker& marker) {
  ThreadState& thread = this_thread();
  switch (marker.kind) {
    case LEAPP_MARKER_LOGGING_BEGIN: ++thread.logging; return true;
    case LEAPP_MARKER_LOGGING_END: thread.logging = std::max(thread.logging - 1, 0); return true;
    case LEAPP_MARKER_LABEL_BEGIN:
      if (thread.labels == nullptr) thread.labels = new std::vector<std::string>;
      thread.labels->push_back(name_in(marker.name, "label"));
      return true;
    case LEAPP_MARKER_LABEL_END:
      if (thread.labels != nullptr && !thread.labels->empty()) thread.labels->pop_back();
      return true;
    default: return false;
  }
}

bool cuda_is_initialised() {
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  if (library == nullptr) return false;
  dlclose(library);
  int count = 0;
  return driver().cuDeviceGetCount(&count) == CUDA_SUCCESS;
}

Digest digest_of(const journal::CallSummary& summary) {
  std::vector<std::string> others = summary.others;
  std::ranges::sort(others);
  return leapp::digest_of(
      bytes_of(joined({summary.region, joined(summary.own, "\n"), joined(others, "\n")}, "\t")));
}

}  // namespace

void Recorder::mark(const leapp_marker& marker) noexcept {
  if (marker.region != nullptr && !settings_.regions.empty()) {
    const journal::Selector region{.name = marker.region};
    if (marker.kind == LEAPP_MARKER_BEGIN) survey(region);
    if (marker.kind < LEAPP_MARKER_LOGGING_BEGIN && !is_selected(region)) return;
  }
  at_boundary([&] {
    if (!handle_scope(marker)) handle(marker);
  });
}

/// Takes a step that may begin or end a call, and ends the program if that was the last.
void Recorder::at_boundary(const std::function<void()>& step) noexcept {
  if (inert_ || this_thread().inside || this_thread().holds_work) return;
  guarded([&] {
    const Turn turn{*this};
    if (inert_ || !claim_journal()) return;
    step();
    schedule_has_every_region_ = counter_.has_every_region();
    level_ = counter_.level();
    if (counter_.complete() && !std::exchange(complete_, true)) events_->writer().write(journal::Complete{});
    watching_ = !watched_.empty() && !complete_;
    if (complete_) trails_.clear();
    following_ = !trails_.empty();
    if (!settings_.wait && (complete_ || counter_.should_give_up())) stop_program();
  });
  if (!inert_ || !claimed_) return;
  // `leapp trace` ends the program now. It should not run on meanwhile, nor for ever if that has died.
  std::this_thread::sleep_for(std::chrono::seconds{10});
  _exit(0);
}

bool Recorder::claim_journal() {
  if (claimed_) return true;
  Descriptor file{open(settings_.journal_path().c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600)};
  if (!file && (errno == EEXIST || errno == ENOENT)) {
    inert_ = true;
    return false;
  }
  claimed_ = true;
  if (!file) throw errno_error("cannot write the recording", "set TMPDIR to a folder that can be written");
  events_.emplace(memory_, gpu_, std::move(file), settings_.pools_on);
  watchdog_.start(std::chrono::seconds{settings_.gpu_timeout_s},
                  [this](const Problem& problem) { fail(problem); });
  return true;
}

void Recorder::handle(const leapp_marker& marker) {
  const std::string region = name_in(marker.region, "region");
  switch (marker.kind) {
    case LEAPP_MARKER_BEGIN: return begin_call(region, journal::Boundary::kMarkers);
    case LEAPP_MARKER_END: return end_call(region);
    case LEAPP_MARKER_DROP: return drop_call(region);
    case LEAPP_MARKER_INPUT:
    case LEAPP_MARKER_OUTPUT:
    case LEAPP_MARKER_STATE:
    case LEAPP_MARKER_UPDATE_STATE: return mark_port(marker);
    case LEAPP_MARKER_BUFFER:
      if (const auto allocation = events_->allocation_of(marker)) {
        events_->writer().write(journal::BufferName{*allocation, name_in(marker.name, "buffer")});
      }
      return;
    default:
      throw misuse(formatted("its kind, {}, is unknown", marker.kind),
                   "trace it with the leapp that it was built for");
  }
}

/// Without callbacks a call would seem to do nothing. Another tool can take them away at any time.
void Recorder::require_callbacks() {
  {
    const std::lock_guard lock{ended_mutex_};
    if (subscription_problem_) throw Error{*subscription_problem_};
  }
  std::string cause;
  if (!subscribed_ && cuda_is_initialised()) {
    const char* injected = std::getenv("CUDA_INJECTION64_PATH");
    cause = formatted(
        "CUDA started without the recorder, so a profiler such as nsys or ncu holds CUPTI "
        "(CUDA_INJECTION64_PATH is '{}')",
        injected != nullptr ? injected : "");
  } else if (subscribed_) {
    this_thread().heard = false;
    int count = 0;
    driver().cuDeviceGetCount(&count);
    if (!this_thread().heard)
      cause = "CUPTI's callbacks have stopped, as they do when torch.profiler takes CUPTI";
  }
  if (!cause.empty()) throw journal::cannot_record(cause, "record and profile in separate runs");
}

/// Before the values of a kept call are read. `relaxed` must last until they have been.
void Recorder::prepare_to_read(std::optional<RelaxedCapture>& relaxed) {
  require_callbacks();
  if (captures_ > 0) relaxed.emplace();
  // All work was waited for within its callback. A case's values do not rest on that alone.
  if (captures_ == 0) gpu_.wait_for_all();
}

void Recorder::begin_call(const std::string& region, journal::Boundary boundary) {
  drop_call(region);
  this_thread().marks = true;
  // A call made while a graph is being captured does not run, and the context must not be waited for.
  OpenCall& call = counter_.begin(region, gettid(), captures_ > 0);
  call.boundary = boundary;
  unmodelled_.clear();
  for (const journal::RegionLead& lead : counter_.new_leads(region)) events_->writer().write(lead);
  if (captures_ == 0) trails_.end(region);
  if (call.level != RecordLevel::kFull) return;
  require_callbacks();
  gpu_.wait_for_all();
  events_->content_tracker().forget_contents();
  events_->writer().write(journal::CallBegin{region, call.summary.number, call.thread, memory_.next_id(),
                                             call.is_case, boundary});
}

void Recorder::end_call(const std::string& region) {
  if (counter_.find(region) == nullptr) {
    throw misuse(formatted("region '{}' is closed while it is not open", region),
                 "open each call with `leapp_begin` or `input_tensors`");
  }
  OpenCall call = counter_.end(region);
  if (call.level == RecordLevel::kSummary && summarised_.insert(digest_of(call.summary)).second) {
    events_->writer().write(call.summary);
  }
  if (call.level != RecordLevel::kFull) return;
  std::optional<RelaxedCapture> relaxed;
  prepare_to_read(relaxed);
  for (auto& [name, state] : call.in_place_state) {
    if (state.place.allocation && memory_.find(*state.place.allocation) == nullptr) {
      throw misuse(formatted("state '{}' of region '{}' was freed during the call", name, region),
                   "name its next value with `update_state`");
    }
    state.role = journal::MarkerRole::kNextState;
    state.value = events_->content_tracker().gather(state.place, state.gather);
    events_->writer().write(state);
  }
  std::ranges::set_difference(call.reached, call.inputs_and_state, std::inserter(watched_, watched_.end()));
  if (counter_.has_several_regions()) trails_.start(region, call.reached);
  noted_between_calls_.clear();
  summarised_.clear();
  events_->writer().write(journal::CallEnd{region, events_->content_tracker().contents(call.reached)});
}

void Recorder::drop_call(const std::string& region) {
  if (counter_.find(region) != nullptr && counter_.drop(region).level == RecordLevel::kFull) {
    events_->writer().write(journal::CallDrop{region});
  }
}

void Recorder::mark_port(const leapp_marker& marker) {
  const std::string name = name_in(marker.name, "port");
  OpenCall* call = counter_.find(marker.region);
  if (call == nullptr) {
    throw misuse(formatted("port '{}' is marked while region '{}' is not open", name, marker.region),
                 "open each call with `leapp_begin` or `input_tensors`, and check the region's name");
  }
  if (call->level != RecordLevel::kFull) return;
  std::optional<RelaxedCapture> relaxed;
  prepare_to_read(relaxed);
  journal::PortMarker port = events_->describe_port(marker);
  for (auto& [region, open] : counter_.open_calls())
    open.reached.insert(port.reached.begin(), port.reached.end());
  events_->writer().write(port);
  if (enters(port) && port.place.allocation) call->inputs_and_state.insert(*port.place.allocation);
  if (port.role == journal::MarkerRole::kState) call->in_place_state[name] = std::move(port);
  if (marker.kind == LEAPP_MARKER_UPDATE_STATE) call->in_place_state.erase(name);
}

}  // namespace leapp::record
