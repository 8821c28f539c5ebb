// The recorder's answers to driver calls. Its answers to markers are in markers.cpp.
#include "record/recorder.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "base/text.h"

namespace leapp::record {
namespace {

constexpr uint64_t kMostOperationsInACall = 1000000;

bool begins_capture(const ApiCall& call) { return call.name.starts_with("cuStreamBeginCapture"); }

bool ends_capture(const ApiCall& call) { return call.name.starts_with("cuStreamEndCapture"); }

bool unloads(const ApiCall& call) {
  return call.id == LEAPP_ID(cuModuleUnload) || call.id == LEAPP_ID(cuLibraryUnload);
}

void create_flag(const std::filesystem::path& path) {
  const Descriptor flag{open(path.c_str(), O_CREAT | O_WRONLY | O_CLOEXEC, 0600)};
}

/// Other threads may belong to a framework, and wait for the interpreter's lock at a bad moment.
journal::Site site_if_marking() { return this_thread().marks ? calling_site() : journal::Site{}; }

}  // namespace

ThreadState& this_thread() {
  static thread_local ThreadState state;
  return state;
}

Recorder::Recorder(const journal::Settings& settings) : settings_(settings), counter_(settings) {}

void Recorder::set_subscription(std::optional<Problem> problem) {
  const std::lock_guard lock{ended_mutex_};
  subscribed_ = !problem;
  subscription_problem_ = std::move(problem);
}

void Recorder::forked() noexcept {
  if (claimed_.exchange(false) || subscribed_) inert_ = true;
}

void Recorder::announce_cubin(ByteSpan image) noexcept {
  try {
    if (!inert_) modules_.announce(image);
  } catch (...) {  // NOLINT(bugprone-empty-catch): a launch from this module is then refused
  }
}

void Recorder::announce_context_end(CUcontext context) noexcept {
  const std::lock_guard lock{ended_mutex_};
  ended_contexts_.push_back(context);
}

void Recorder::forget_ended_contexts() {
  const std::lock_guard lock{ended_mutex_};
  for (CUcontext context : std::exchange(ended_contexts_, {})) {
    memory_.forget(context);
    gpu_.forget(context);
    modules_.forget_kernels();
  }
}

void Recorder::enter(const ApiCall& call) noexcept {
  ThreadState& thread = this_thread();
  thread.heard = true;
  if (inert_ || thread.inside || thread.holds_work) return;
  look_for_boundary(call);
  guarded([&] {
    if (Modules::has_unassigned_cubins()) {
      const Turn turn{*this};
      modules_.assign_cubins(nullptr);
    }
    if (submits_work(call) || Graphs::launches(call)) {
      if (level_ != RecordLevel::kNone || watching_ || following_) enter_work(call);
    } else {
      before_other(call);
    }
  });
}

void Recorder::leave(const ApiCall& call, bool succeeded) noexcept {
  ThreadState& thread = this_thread();
  if (thread.inside) return;
  if (thread.holds_work) {
    if (call.id == thread.work_id) guarded([&] { leave_work(call, succeeded); });
    return;
  }
  if (inert_) return;
  guarded([&] {
    if (Modules::has_unassigned_cubins()) {
      const Turn turn{*this};
      const RelaxedCapture relaxed;
      modules_.assign_cubins(succeeded ? &call : nullptr);
    }
    if (succeeded) modules_.ptx_sources().after(call);
    if (succeeded || ends_capture(call)) after_other(call);
  });
}

void Recorder::before_other(const ApiCall& call) {
  if (level_ != RecordLevel::kNone && !is_harmless(call.name)) {
    const journal::Site site = site_if_marking();
    const Turn turn{*this};
    write_unmodelled(formatted("the driver call {}", call.name), site);
  }
  if (!Memory::concerns(call) && !unloads(call)) return;
  const Turn turn{*this};
  memory_.before(call);
  if (call.id == LEAPP_ID(cuLibraryUnload)) modules_.forget_kernels();
  if (call.id != LEAPP_ID(cuModuleUnload)) return;
  CUmodule module = LEAPP_PARAMETERS(call, cuModuleUnload).hmod;
  modules_.forget(module);
  memory_.forget(module);
}

void Recorder::after_other(const ApiCall& call) {
  const auto ordering = level_ == RecordLevel::kFull ? ordering_of(call) : std::nullopt;
  if (!ordering && !Memory::concerns(call) && !Graphs::concerns(call) && !begins_capture(call) &&
      !ends_capture(call)) {
    return;
  }
  const Turn turn{*this};
  if (inert_) return;
  if (ordering) events_->writer().write(*ordering);
  if (call.name.starts_with("cuLaunchHostFunc") || call.name.starts_with("cuStreamAddCallback"))
    host_function_queued_ = true;
  if (begins_capture(call) && captures_++ == 0) create_flag(settings_.capture_path());
  if (ends_capture(call)) captures_ = std::max(captures_ - 1, 0);
  if (Graphs::concerns(call)) {
    const RelaxedCapture relaxed;
    graphs_.after(call);
  }
  if (!Memory::concerns(call)) return;
  const std::optional<NewMemory> fresh = memory_.after(call);
  if (call.context != nullptr) gpu_.device_of(call.context);
  // New memory holds whatever was there, old pointers included. Zeros keep those out of the recording.
  // Without markers, such bytes in a result that is allocated before its call would also look like an input.
  if (fresh && (level_ == RecordLevel::kFull || settings_.infers_ports())) {
    const RelaxedCapture relaxed;
    gpu_.zero(call.context, fresh->address, fresh->size_bytes, fresh->stream);
  }
}

void Recorder::add_graph_memory(const std::vector<GraphMemory>& memory, CUcontext context) {
  for (const GraphMemory& piece : memory) {
    // A graph reuses addresses, and its nodes are not seen one by one, so overlapping pieces become one.
    uint64_t begin = piece.address;
    uint64_t end = piece.address + piece.size_bytes;
    for (const uint64_t edge : {begin, end - 1}) {
      const journal::Allocation* other = memory_.map().containing(edge);
      if (other == nullptr || other->kind != journal::MemoryKind::kGraph) continue;
      begin = std::min(begin, other->address);
      end = std::max(end, other->address + other->size_bytes);
    }
    memory_.add(begin, end - begin, journal::MemoryKind::kGraph, context);
  }
}

void Recorder::enter_work(const ApiCall& call) {
  ThreadState& thread = this_thread();
  journal::Site site = level_ == RecordLevel::kFull || following_ ? site_if_marking() : journal::Site{};
  Turn turn{*this};
  if (inert_) return;
  const RelaxedCapture relaxed;
  GraphLaunch work = Graphs::launches(call) ? graphs_.decode(call) : GraphLaunch{decode(call, modules_)};
  // Captured work does not run now. It is recorded if its graph is launched.
  if (captures_ > 0 && is_capturing(work.batch.stream)) return;
  if (level_ == RecordLevel::kNone) {
    if (settings_.infers_ports()) note_readbacks(work.batch);
    return events_->note_between_calls(std::move(work.batch), call.context, site, watched_,
                                       noted_between_calls_, trails_);
  }
  if (level_ == RecordLevel::kSummary && !trails_.empty())
    events_->note_between_calls(work.batch, call.context, site, {}, noted_between_calls_, trails_);
  add_graph_memory(work.memory, call.context);
  // A host function may still be writing what this is about to upload.
  if (std::exchange(host_function_queued_, false) && captures_ == 0) gpu_.wait_for_all();

  pending_ = events_->prepare(work.batch, call.context,
                              level_ == RecordLevel::kFull ? Detail::kContents : Detail::kSignature);
  pending_graph_memory_ = std::move(work.memory);
  journal::Submission& submission = pending_->submission;
  save_before_preparation(submission);
  submission.thread = gettid();
  submission.logging = thread.logging > 0;
  submission.site = std::move(site);
  if (thread.labels != nullptr) submission.label = joined(*thread.labels, "/");

  pending_deadline_.emplace(
      watchdog_, submission.work.empty() ? std::string{call.name} : submission.work.back().signature);
  thread.holds_work = true;
  thread.work_id = call.id;
  turn.keep_lock();
}

void Recorder::leave_work(const ApiCall& call, bool succeeded) {
  const Turn turn{*this, std::adopt_lock};
  this_thread().holds_work = false;
  pending_deadline_.reset();
  PendingSubmission pending = *std::exchange(pending_, std::nullopt);
  if (!succeeded || inert_) return;
  const RelaxedCapture relaxed;
  if (Modules::has_unassigned_cubins()) modules_.assign_cubins(&call);
  const journal::Submission& submission = pending.submission;
  for (std::string& what : pending.unmodelled) write_unmodelled(std::move(what), submission.site);
  for (const GraphMemory& memory : pending_graph_memory_) {
    if (memory.outlives_launch) memory_.make_readable(memory.address);
  }
  if (level_ == RecordLevel::kFull) {
    // With driver 580, a wait for the stream from this callback has returned before an updated graph had run.
    if (Graphs::launches(call) && captures_ == 0) gpu_.wait_for_all();
    events_->finish(pending);
  }

  for (auto& [region, open] : counter_.open_calls()) {
    for (const journal::Work& work : submission.work) {
      if (open.level == RecordLevel::kFull) open.reached.insert(work.reached.begin(), work.reached.end());
      if (open.level != RecordLevel::kSummary || submission.logging) continue;
      (open.thread == submission.thread ? open.summary.own : open.summary.others).push_back(work.signature);
    }
    open.operations += submission.work.size();
    if (open.operations <= kMostOperationsInACall) continue;
    throw Error{
        {.code = ExitCode::kRefused,
         .summary = formatted("cannot record region '{}'", region),
         .cause = formatted("one call has more than {} operations, or never closes", kMostOperationsInACall),
         .remedy = "close each call with `leapp_end` or `output_tensors`, or mark a smaller region"}};
  }
}

void Recorder::write_unmodelled(std::string what, const journal::Site& site) {
  if (inert_ || level_ == RecordLevel::kNone) return;
  const auto thread = static_cast<uint64_t>(gettid());
  if (!unmodelled_.insert(formatted("{} {}", thread, what)).second) return;
  for (auto& [region, open] : counter_.open_calls()) {
    if (open.level == RecordLevel::kSummary && open.thread == thread) open.summary.own.push_back(what);
  }
  if (level_ == RecordLevel::kFull)
    events_->writer().write(journal::Unmodelled{thread, std::move(what), site});
}

void Recorder::fail(const Problem& problem) noexcept {
  if (inert_) return;
  if (!claimed_) {
    // Without markers this may be some helper process, whose trouble does not matter.
    set_subscription(problem);
    return;
  }
  try {
    if (!events_) throw Error{problem};
    events_->writer().write(journal::Failure{problem});
  } catch (...) {
    std::ignore = symlink(current_problem().cause.c_str(), settings_.write_error_path().c_str());
  }
  stop_program();
}

void Recorder::stop_program() noexcept {
  inert_ = true;
  level_ = RecordLevel::kNone;
  // What the program has printed so far must not die with it.
  for (FILE* stream : {stdout, stderr}) {
    if (ftrylockfile(stream) != 0) continue;
    fflush(stream);
    funlockfile(stream);
  }
  create_flag(settings_.stop_path());
}

}  // namespace leapp::record
