#include "runtime/launcher.h"

#include <algorithm>

#include "base/error.h"

namespace leapp {
namespace {

constexpr std::string_view kAction = "run the model";
constexpr size_t kMaxGraphs = 4;

void require_not_capturing(CUstream stream) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  check(driver().cuStreamIsCapturing(stream, &status), "use the stream");
  if (status == CU_STREAM_CAPTURE_STATUS_NONE) return;
  throw Error{{.summary = "cannot use the stream",
               .cause = "it is being captured into a graph",
               .remedy = "use the session outside the capture; each call is already one graph"}};
}

}  // namespace

Launcher::Launcher(const LoweredCall& call, const Guards& guards, const Program& program, CUcontext context)
    : call_(call),
      guards_(guards),
      program_(program),
      context_(context),
      staging_(call.bindings.size()),
      endpoints_(call.bindings.size()),
      done_(make_event()) {}

void Launcher::locate_ports(std::span<const void* const> inputs, std::span<void* const> outputs) {
  for (size_t index = 0; index < endpoints_.size(); ++index) {
    const PortBinding& binding = call_.bindings[index];
    const std::optional<Endpoint> known =
        locate(binding.is_input ? inputs[binding.slot] : outputs[binding.slot]);
    Staging& staging = staging_[index];
    staging.in_use = !known;
    if (staging.in_use && !staging.memory) staging.memory = allocate_pinned(binding.size_bytes);
    endpoints_[index] =
        known.value_or(Endpoint{.address = address_of(staging.memory.get()), .on_host = true});
  }
}

CallGraph& Launcher::prepare(std::span<const void* const> inputs, std::span<void* const> outputs) {
  locate_ports(inputs, outputs);
  const auto found =
      std::ranges::find_if(graphs_, [&](const auto& graph) { return graph->suits(endpoints_); });
  if (found != graphs_.end() && (*found)->rebind(endpoints_)) return **found;

  // The driver lets a graph that is running be destroyed.
  last_launched_ = nullptr;
  if (found != graphs_.end()) graphs_.erase(found);
  if (graphs_.size() == kMaxGraphs) graphs_.erase(graphs_.begin());
  return *graphs_.emplace_back(std::make_unique<CallGraph>(call_, endpoints_, program_, context_));
}

bool Launcher::stages(bool inputs) const {
  for (size_t index = 0; index < staging_.size(); ++index) {
    if (staging_[index].in_use && call_.bindings[index].is_input == inputs) return true;
  }
  return false;
}

/// Runs every segment but the last.
void Launcher::pass_guards(const CallGraph& graph, CUstream stream) {
  begin_work(stream);
  guards_.back_up(stream);
  for (size_t index = 0; index < call_.cuts.size(); ++index) {
    const Cut& cut = call_.cuts[index];
    check(driver().cuGraphLaunch(graph.segment(index), stream), kAction);
    guards_.enforce(std::span{call_.steps}.subspan(cut.begin, cut.end - cut.begin), stream);
  }
}

void Launcher::launch(std::span<const void* const> inputs, std::span<void* const> outputs, CUstream stream) {
  require_not_capturing(stream);
  const CallGraph& graph = prepare(inputs, outputs);
  if (stages(true)) {
    if (staging_is_read_) wait();
    staging_is_read_ = true;
    for (size_t index = 0; index < staging_.size(); ++index) {
      const PortBinding& binding = call_.bindings[index];
      if (!staging_[index].in_use || !binding.is_input) continue;
      std::memcpy(staging_[index].memory.get(), inputs[binding.slot], binding.size_bytes);
    }
  }
  if (!call_.cuts.empty()) {
    pass_guards(graph, stream);
  } else if (&graph != last_launched_) {
    // The driver orders the launches of one graph itself, on whichever streams they are.
    begin_work(stream);
  }
  check(driver().cuGraphLaunch(graph.segment(call_.cuts.size()), stream), kAction);
  end_work(stream);
  last_launched_ = &graph;
  if (!stages(false)) return;
  wait();
  for (size_t index = 0; index < staging_.size(); ++index) {
    const PortBinding& binding = call_.bindings[index];
    if (!staging_[index].in_use || binding.is_input) continue;
    std::memcpy(outputs[binding.slot], staging_[index].memory.get(), binding.size_bytes);
  }
}

void Launcher::begin_work(CUstream stream) {
  require_not_capturing(stream);
  last_launched_ = nullptr;
  check(driver().cuStreamWaitEvent(stream, done_.get(), 0), kAction);
}

// An event for each call is the price of never using the caller's stream again, which it may have destroyed.
void Launcher::end_work(CUstream stream) { check(driver().cuEventRecord(done_.get(), stream), kAction); }

void Launcher::wait() {
  check(driver().cuEventSynchronize(done_.get()), kAction);
  staging_is_read_ = false;
}

}  // namespace leapp
