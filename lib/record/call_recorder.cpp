#include "record/call_recorder.h"

#include <cxxabi.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <sstream>
#include <thread>

#include "base/text.h"
#include "program/check.h"

namespace leapp::record {
namespace {

constexpr uint64_t kMostOperationsInACall = 1000000;

Error misuse(std::string cause, std::string remedy) {
  return Error{{.code = ExitCode::kRefused,
                .summary = "a marker is misused",
                .cause = std::move(cause),
                .remedy = std::move(remedy)}};
}

std::string name_in(const char* text, std::string_view what) {
  const std::string name = text != nullptr ? std::string{text, strnlen(text, kMaxNameBytes + 1)} : "";
  if (!name.empty() && name.size() <= kMaxNameBytes && is_utf8(name)) return name;
  throw misuse(formatted("the name of a {} is empty, too long or not UTF-8", what),
               formatted("give it a UTF-8 name of 1 to {} bytes", kMaxNameBytes));
}

journal::ArgumentNames argument_names_of(const leapp_marker& marker) {
  if (marker.name == nullptr || marker.data == nullptr)
    throw misuse("the names of a kernel's arguments are missing", "give the kernel's symbol and the names");
  journal::ArgumentNames named{marker.name};
  std::istringstream list{static_cast<const char*>(marker.data)};
  for (std::string name; std::getline(list, name, ',');) named.names.push_back(name);
  return named;
}

std::string text_in(const leapp_marker& marker) {
  if (marker.data != nullptr && is_utf8(static_cast<const char*>(marker.data)))
    return static_cast<const char*>(marker.data);
  throw misuse("its text is missing or not UTF-8", "give it the text that <leapp/marker.h> describes");
}

journal::Attributes attributes_of(const leapp_marker& marker) {
  if (marker.region == nullptr) return {.json = text_in(marker)};
  return {name_in(marker.region, "region"), name_in(marker.name, "port"), marker.taken != 0, text_in(marker)};
}

/// Applies a logging or label marker to this thread. Returns false for any other kind of marker.
bool handle_scope(const leapp_marker& marker) {
  RecorderThread& thread = this_thread();
  switch (marker.kind) {
    case LEAPP_MARKER_LOGGING_BEGIN: ++thread.logging_depth; return true;
    case LEAPP_MARKER_LOGGING_END: thread.logging_depth = std::max(thread.logging_depth - 1, 0); return true;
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

/// `leapp trace` ends the program now. The program must not run on meanwhile, nor wait for ever if
/// `leapp trace` has died.
[[noreturn]] void wait_to_be_ended(int status) {
  std::this_thread::sleep_for(std::chrono::seconds{10});
  _exit(status);
}

}  // namespace

void CallRecorder::at_boundary(const std::function<void()>& body) noexcept {
  if (recording_.is_disabled() || this_thread().is_nested()) return;
  recording_.guarded([&] {
    const auto lock = recording_.lock();
    if (recording_.is_disabled() || !recording_.claim_journal()) return;
    // `leapp trace` has timed the watch out and is signalling the program, which may act differently for
    // that.
    if (recording_.is_only_watching() && access(recording_.settings().stop_path().c_str(), F_OK) == 0)
      return recording_.stop_program();
    body();
    if (!recording_.is_disabled()) after_boundary();
  });
  if (recording_.is_disabled() && recording_.has_claimed_journal() && !exiting_) wait_to_be_ended(0);
}

void CallRecorder::after_boundary() {
  has_every_region_ = counter_.has_every_region();
  recording_.set_level(counter_.level());
  if (counter_.has_been_complete() && !recording_.is_complete()) {
    recording_.set_complete();
    complete_since_ = std::chrono::steady_clock::now();
    on_exit([](int status, void* self) { static_cast<CallRecorder*>(self)->at_exit(status); }, this);
  }
  between_calls_.refresh(recording_.is_complete());
  if (!is_time_to_stop()) return;
  watcher_.write_latest_calls();
  recording_.stop_program();
}

bool CallRecorder::is_time_to_stop() const {
  const journal::Settings& settings = recording_.settings();
  if (settings.wait) return false;
  const bool out_of_time =
      recording_.is_complete() && settings.watch_seconds != 0 &&
      std::chrono::steady_clock::now() - complete_since_ >= std::chrono::seconds{settings.watch_seconds};
  return out_of_time || counter_.has_watched_enough() || counter_.should_give_up();
}

void CallRecorder::at_exit(int status) noexcept {
  if (recording_.is_disabled() || this_thread().is_nested()) return;
  recording_.guarded([&] {
    const auto lock = recording_.lock();
    if (recording_.is_disabled()) return;
    watcher_.write_latest_calls();
    if (!recording_.is_only_watching()) return;
    if (status != 0)
      recording_.write(journal::WatchFailure{formatted("the program exited with code {}", status)});
    exiting_ = true;
    recording_.disable();
  });
  if (!exiting_) return;
  // A script that runs the program must not go on, so the process has to be alive when `leapp trace` ends the
  // script. The rest of `exit` is therefore done here: the remaining destructors and `atexit` functions, and
  // then the flushing of every stream.
  const std::filesystem::path stop_flag = recording_.settings().stop_path();
  abi::__cxa_finalize(nullptr);
  fcloseall();
  journal::create_flag(stop_flag);
  wait_to_be_ended(status);
}

void CallRecorder::handle(const leapp_marker& marker) {
  if (handle_scope(marker)) return;
  if (is_control(marker)) return mark_control(marker);
  if (marker.kind == LEAPP_MARKER_ARGUMENT_NAMES) return recording_.write(argument_names_of(marker));
  if (marker.kind == LEAPP_MARKER_ATTRIBUTES) return recording_.write(attributes_of(marker));
  if (marker.kind == LEAPP_MARKER_FINISH) return finish(marker);
  const std::string region = name_in(marker.region, "region");
  if (counter_.starts_too_late(region)) return;
  switch (marker.kind) {
    case LEAPP_MARKER_BEGIN: return begin_call(region, journal::Boundary::kMarkers);
    case LEAPP_MARKER_END: return end_call(region);
    case LEAPP_MARKER_DROP: return drop_call(region);
    case LEAPP_MARKER_INPUT:
    case LEAPP_MARKER_OUTPUT:
    case LEAPP_MARKER_STATE:
    case LEAPP_MARKER_UPDATE_STATE: return mark_port(marker);
    case LEAPP_MARKER_GENERATOR: return mark_generator(marker);
    case LEAPP_MARKER_BUFFER:
      // Naming each watched call's temporaries would make the journal grow without end.
      if (counter_.complete() && counter_.has_kept_enough(region)) return;
      if (const auto name = recording_.events().name_buffer(marker, name_in(marker.name, "buffer")))
        recording_.write(*name);
      return;
    default:
      throw misuse(formatted("its kind, {}, is unknown", marker.kind),
                   "trace it with the leapp that it was built for");
  }
}

void CallRecorder::finish(const leapp_marker& marker) {
  if (marker.name != nullptr) {
    throw Error{{.code = ExitCode::kRefused,
                 .summary = "cannot export the script",
                 .cause = marker.name,
                 .remedy = text_in(marker)}};
  }
  watcher_.write_latest_calls();
  recording_.stop_program();
}

void CallRecorder::prepare_to_read(std::optional<RelaxedCapture>& relaxed) {
  recording_.subscription().require_callbacks();
  if (recording_.cuda().has_stream_capture()) relaxed.emplace();
  // All work was already waited for in its own callback. Waiting again keeps a case's values right even if
  // one of those waits returned early.
  recording_.cuda().synchronize();
}

void CallRecorder::begin_call(const std::string& region, journal::Boundary boundary) {
  drop_call(region);
  this_thread().has_begun_call = true;
  // A call made while a graph is being captured does not run, and the context must not be waited for.
  const bool capturing = recording_.cuda().has_stream_capture();
  OpenCall& call = counter_.begin(region, gettid(), capturing);
  call.boundary = boundary;
  unmodelled_.clear();
  // A change of order while only watching must not remove an edge, since it may be a later phase's.
  std::vector<std::string> out_of_turn_with;
  for (const journal::RegionLead& lead : counter_.new_leads(region)) {
    if (recording_.is_only_watching()) {
      out_of_turn_with.push_back(lead.other);
    } else {
      recording_.write(lead);
    }
  }
  watcher_.call_began(region, call, std::move(out_of_turn_with));
  if (!capturing) between_calls_.call_began(region);
  if (call.level != RecordLevel::kFull) return;
  recording_.subscription().require_callbacks();
  recording_.cuda().gpu.wait_for_all();
  recording_.content_tracker().forget_contents();
  recording_.write(journal::CallBegin{region, call.number, call.thread, recording_.cuda().memory.next_id(),
                                      call.is_case, boundary});
}

void CallRecorder::end_call(const std::string& region) {
  if (!is_open(region)) {
    throw misuse(formatted("region '{}' is closed while it is not open", region),
                 "open each call with `leapp_begin` or `input_tensors`");
  }
  OpenCall call = counter_.end(region);
  if (call.level == RecordLevel::kWatch) watcher_.call_ended(region);
  if (call.level != RecordLevel::kFull) return;
  std::optional<RelaxedCapture> relaxed;
  prepare_to_read(relaxed);
  for (auto& [name, state] : call.in_place_state) {
    if (state.place.allocation && recording_.cuda().memory.find(*state.place.allocation) == nullptr) {
      throw misuse(formatted("state '{}' of region '{}' was freed during the call", name, region),
                   "name its next value with `update_state`");
    }
    state.role = journal::MarkerRole::kNextState;
    state.value = recording_.content_tracker().gather(state.place, state.gather);
    recording_.write(state);
  }
  between_calls_.kept_call_ended(region, call, counter_.has_several_regions());
  watcher_.kept_call_ended(region, call);
  save_versions(region, call);
  recording_.write(journal::CallEnd{region, recording_.content_tracker().contents(call.reached)});
}

void CallRecorder::save_versions(const std::string& region, const OpenCall& call) {
  const Digest work = digest_of(bytes_of(joined(call.signatures, "\n")));
  if (std::exchange(latest_work_[region], work) != work)
    recording_.content_tracker().write_versions(call.reached);
  if (counter_.level() != RecordLevel::kFull) recording_.content_tracker().forget_versions();
}

void CallRecorder::drop_call(const std::string& region) {
  if (!is_open(region)) return;
  const RecordLevel level = counter_.drop(region).level;
  if (level == RecordLevel::kFull) recording_.write(journal::CallDrop{region});
  if (level == RecordLevel::kWatch) watcher_.call_dropped(region);
}

void CallRecorder::mark_port(const leapp_marker& marker) {
  const std::string name = name_in(marker.name, "port");
  OpenCall* call = counter_.find(marker.region);
  if (call == nullptr) {
    throw misuse(formatted("port '{}' is marked while region '{}' is not open", name, marker.region),
                 "open each call with `leapp_begin` or `input_tensors`, and check the region's name");
  }
  if (call->level == RecordLevel::kWatch) watcher_.mark_port(marker);
  if (call->level != RecordLevel::kFull) return;
  std::optional<RelaxedCapture> relaxed;
  prepare_to_read(relaxed);
  journal::PortMarker port = recording_.events().describe_port(marker, Detail::kContents);
  for (auto& [region, open] : counter_.open_calls())
    open.reached.insert(port.reached.begin(), port.reached.end());
  recording_.write(port);
  if (enters(port) && port.place.allocation) call->inputs_and_state.insert(*port.place.allocation);
  if (port.role == journal::MarkerRole::kState) call->in_place_state[name] = std::move(port);
  if (marker.kind == LEAPP_MARKER_UPDATE_STATE) call->in_place_state.erase(name);
}

void CallRecorder::mark_generator(const leapp_marker& marker) {
  journal::GeneratorMarker generator{marker.region, name_in(marker.name, "generator"), marker.taken != 0};
  const OpenCall* call = counter_.find(marker.region);
  if (call == nullptr || marker.data == nullptr || marker.rank != 2 || marker.shape == nullptr ||
      marker.shape[0] != 2 || marker.shape[1] < 1 || marker.shape[1] > 2) {
    throw misuse(
        formatted("generator '{}' is marked outside a call, or with the wrong shape", generator.name),
        "mark it before the call ends, as <leapp/marker.h> describes");
  }
  const auto* words = static_cast<const uint64_t*>(marker.data);
  generator.before.assign(words, words + marker.shape[1]);
  generator.after.assign(words + marker.shape[1], words + 2 * marker.shape[1]);
  if (call->level == RecordLevel::kWatch) watcher_.mark_generator(generator);
  if (call->level == RecordLevel::kFull) recording_.write(generator);
}

void CallRecorder::mark_control(const leapp_marker& marker) {
  using journal::ControlKind;
  if (this_thread().logging_depth > 0) return;
  const ControlKind kind = marker.kind == LEAPP_MARKER_WHILE ? ControlKind::kWhile
                           : marker.kind == LEAPP_MARKER_IF  ? ControlKind::kIf
                                                             : ControlKind::kEndIf;
  const journal::ControlMarker control{
      kind, kind == ControlKind::kEndIf ? "" : name_in(marker.name, "loop or branch"), marker.taken != 0,
      marker.other_side_is_empty != 0, recording_.cuda().memory.next_id()};
  watcher_.mark_control(control);
  if (recording_.level() == RecordLevel::kFull) recording_.write(control);
}

void CallRecorder::save_targets_before(const journal::Submission& submission) {
  const auto ends_at_launch = [](const auto& entry) {
    return entry.second.level == RecordLevel::kFull && entry.second.boundary == journal::Boundary::kLaunch;
  };
  if (std::ranges::none_of(counter_.open_calls(), ends_at_launch)) return;
  AllocationSet targets;
  for (const journal::Work& work : submission.work) {
    if (const journal::Place* target = journal::set_by_host(work)) targets.insert(*target->allocation);
    if (const journal::CopyWork* copy = journal::device_copy(work)) targets.insert(*copy->target.allocation);
  }
  for (const journal::Contents& contents : recording_.content_tracker().contents(targets))
    recording_.write(contents);
}

void CallRecorder::add_to_kept_calls(const journal::Submission& submission) {
  for (auto& [region, open] : counter_.open_calls()) {
    if (open.level != RecordLevel::kFull) continue;
    for (const journal::Work& work : submission.work) {
      open.reached.insert(work.reached.begin(), work.reached.end());
      open.signatures.push_back(work.signature);
    }
  }
}

void CallRecorder::count_operations(size_t count) {
  for (auto& [region, open] : counter_.open_calls()) {
    open.operations += count;
    if (open.operations <= kMostOperationsInACall || counter_.complete()) continue;
    throw Error{
        {.code = ExitCode::kRefused,
         .summary = formatted("cannot record region '{}'", region),
         .cause = formatted("one call has more than {} operations, or never closes", kMostOperationsInACall),
         .remedy = "close each call with `leapp_end` or `output_tensors`, or mark a smaller region"}};
  }
}

void CallRecorder::write_unmodelled(std::string what, const journal::Site& site) {
  if (recording_.is_disabled() || recording_.level() == RecordLevel::kNone) return;
  const auto thread = static_cast<uint64_t>(gettid());
  watcher_.note_unmodelled(what);
  if (recording_.level() == RecordLevel::kFull && unmodelled_.insert(formatted("{} {}", thread, what)).second)
    recording_.write(journal::Unmodelled{thread, std::move(what), site});
}

}  // namespace leapp::record
