#include "runtime/launcher.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace leapp {
namespace {

constexpr std::string_view kAction = "run the model";
constexpr std::string_view kJoining = "add the call to the graph that is being captured";
constexpr size_t kMaxGraphs = 4;

bool is_capturing(CUstream stream) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  check(driver().cuStreamIsCapturing(stream, &status), "use the stream");
  return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

/// A capture, and the nodes that the stream's next work will follow.
struct CaptureEnd {
  cuuint64_t id = 0;
  CUgraph graph = nullptr;
  std::vector<CUgraphNode> nodes;
};

CaptureEnd capture_end(CUstream stream) {
  CaptureEnd end;
  CUstreamCaptureStatus status{};
  const CUgraphNode* nodes = nullptr;
  const CUgraphEdgeData* edges = nullptr;  // the query fails if it would leave out an unusual edge
  size_t count = 0;
  check(driver().cuStreamGetCaptureInfo(stream, &status, &end.id, &end.graph, &nodes, &edges, &count),
        kJoining);
  end.nodes.assign(nodes, nodes + count);
  return end;
}

void move_capture_end(CUstream stream, std::vector<CUgraphNode> nodes,
                      CUstreamUpdateCaptureDependencies_flags how) {
  if (nodes.empty()) return;
  check(driver().cuStreamUpdateCaptureDependencies(stream, nodes.data(), nullptr, nodes.size(), how),
        kJoining);
}

Error not_capturable(const std::string& because, std::string remedy) {
  return Error{{.summary = "cannot use the stream",
                .cause = "it is being captured into a graph, and " + because,
                .remedy = std::move(remedy)}};
}

/// Whether a graph that binds the ports `built` in place serves a call that allows those `allowed`.
bool serves(const Placement& built, const Placement& allowed) {
  return std::ranges::equal(built, allowed, std::less_equal{});
}

}  // namespace

Launcher::Launcher(const LoweredCall& call, const Guards& guards, const Schedule& schedule)
    : call_(call), guards_(guards), schedule_(schedule), binder_(call), done_(make_event()) {}

// The driver lets a graph that is running be destroyed.
void Launcher::set_schedule(const Schedule& schedule) {
  schedule_ = schedule;
  last_launched_ = nullptr;
  graphs_.clear();
}

/// Placements beyond the first few make do with more copies, so that no caller keeps graphs being built.
CallGraph& Launcher::bound_graph() {
  const Placement& allowed = binder_.placement();
  auto found =
      std::ranges::find_if(graphs_, [&](const auto& graph) { return graph->placement() == allowed; });
  const bool full = found == graphs_.end() && graphs_.size() >= kMaxGraphs;
  if (full)
    found =
        std::ranges::find_if(graphs_, [&](const auto& graph) { return serves(graph->placement(), allowed); });
  if (found != graphs_.end() && (*found)->rebind(binder_.addresses())) return **found;

  const RelaxedCapture relaxed;
  last_launched_ = nullptr;
  if (found != graphs_.end()) graphs_.erase(found);
  return *graphs_.emplace_back(std::make_unique<CallGraph>(
      call_, schedule_, full ? Placement(allowed.size()) : allowed, binder_.addresses()));
}

void Launcher::prepare(const Tensors& tensors) {
  binder_.bind(tensors, schedule_);
  bound_graph();
}

/// The driver may refuse a launch of a streamed call after others have begun, and later work must follow
/// those.
void Launcher::launch_part(CallGraph& graph, size_t cut, CUstream stream) {
  try {
    graph.launch(cut, stream);
  } catch (const Error&) {
    driver().cuEventRecord(done_.get(), stream);
    throw;
  }
}

/// Runs every segment but the last.
void Launcher::pass_guards(CallGraph& graph, CUstream stream) {
  const RelaxedCapture relaxed;
  follow_earlier_work(stream);
  guards_.back_up(stream);
  for (size_t cut = 0; cut < graph.cut_count(); ++cut) {
    launch_part(graph, cut, stream);
    guards_.enforce(graph.guards(cut), stream);
  }
}

void Launcher::launch(const Tensors& tensors, CUstream stream) {
  binder_.bind(tensors, schedule_);
  if (is_capturing(stream)) return join_capture(tensors, stream);
  CallGraph& graph = bound_graph();
  graph.upload(stream);
  if (binder_.staged(true) != nullptr) {
    if (staging_is_read_) wait();
    staging_is_read_ = true;
    binder_.stage_inputs(tensors);
  }
  if (graph.cut_count() != 0) {
    pass_guards(graph, stream);
  } else if (last_capture_ || &graph != last_launched_ || graph.is_streamed()) {
    // The driver orders the launches of one graph itself, on whichever streams they are.
    follow_earlier_work(stream);
  }
  launch_part(graph, graph.cut_count(), stream);
  end_work(stream);
  last_launched_ = &graph;
  if (binder_.staged(false) == nullptr) return;
  wait();
  binder_.deliver_outputs(tensors);
}

/// A graph cannot be launched into a capture, so its nodes are added one by one. The event before and after
/// them is an external one, which each launch of the caller's graph waits for and records anew.
void Launcher::join_capture(const Tensors& tensors, CUstream stream) {
  if (!guards_.empty()) {
    throw not_capturable("the model has guards, which the host must check during each call",
                         "run the model outside the capture; `leapp inspect` lists its guards");
  }
  if (binder_.staged(true) != nullptr || binder_.staged(false) != nullptr) {
    binder_.bind(tensors, schedule_, captured_allocations(stream));
  }
  for (const bool inputs : {true, false}) {
    const CallPort* port = binder_.staged(inputs);
    if (port == nullptr) continue;
    throw not_capturable(formatted("'{}' is in pageable memory", call_.port(port->id).name),
                         "pass device or pinned memory");
  }
  CallNodes nodes{call_, schedule_, binder_.placement()};
  nodes.bind(binder_.addresses());

  // Within one graph the event orders nothing, so a call on another of its branches needs an edge.
  if (const CaptureEnd before = capture_end(stream);
      last_capture_ == before.id && last_captured_graph_ == before.graph) {
    std::erase_if(last_captured_nodes_,
                  [&](CUgraphNode node) { return std::ranges::count(before.nodes, node) != 0; });
    move_capture_end(stream, last_captured_nodes_, CU_STREAM_ADD_CAPTURE_DEPENDENCIES);
  }
  if (capture_events_)
    check(driver().cuStreamWaitEvent(stream, done_.get(), CU_EVENT_WAIT_EXTERNAL), kJoining);
  const CaptureEnd start = capture_end(stream);
  move_capture_end(stream, nodes.add_to_callers(start.graph, start.nodes),
                   CU_STREAM_SET_CAPTURE_DEPENDENCIES);
  if (capture_events_)
    check(driver().cuEventRecordWithFlags(done_.get(), stream, CU_EVENT_RECORD_EXTERNAL), kJoining);
  last_capture_ = start.id;
  last_captured_graph_ = start.graph;
  last_captured_nodes_ = capture_end(stream).nodes;
}

void Launcher::follow_earlier_work(CUstream stream) {
  last_launched_ = nullptr;
  check(driver().cuStreamWaitEvent(stream, done_.get(), 0), kAction);
}

void Launcher::begin_work(CUstream stream) {
  if (is_capturing(stream)) throw not_capturable("only calls can be", "do this outside the capture");
  follow_earlier_work(stream);
}

// An event for each call is the price of never using the caller's stream again, which it may have destroyed.
void Launcher::end_work(CUstream stream) { check(driver().cuEventRecord(done_.get(), stream), kAction); }

void Launcher::wait() {
  const RelaxedCapture relaxed;
  check(driver().cuEventSynchronize(done_.get()), kAction);
  staging_is_read_ = false;
}

}  // namespace leapp
