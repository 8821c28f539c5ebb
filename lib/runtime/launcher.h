#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "runtime/call_graph.h"

namespace leapp {

/// Launches a call's graph on the caller's pointers, and keeps all of a session's work in order across
/// streams. Its context must be current whenever it is used or destroyed.
class Launcher {
 public:
  /// `call` and `guards` must outlive this.
  Launcher(const LoweredCall& call, const Guards& guards, const Schedule& schedule);

  const Schedule& schedule() const { return schedule_; }
  void set_schedule(const Schedule& schedule);

  /// Whether a captured call has an event node at each end. The body of a conditional node may have none, and
  /// the driver has no query that tells a body from another graph.
  void set_capture_events(bool enabled) { capture_events_ = enabled; }

  /// Builds the graph for these pointers.
  void prepare(const Tensors& tensors);

  /// On a stream that is being captured, it adds the call to that graph.
  void launch(const Tensors& tensors, CUstream stream);

  /// Other work on the session's buffers goes between these two, and cannot be captured.
  void begin_work(CUstream stream);
  void end_work(CUstream stream);

  void wait();

 private:
  CallGraph& bound_graph();
  void follow_earlier_work(CUstream stream);
  void launch_part(CallGraph& graph, size_t cut, CUstream stream);
  void pass_guards(CallGraph& graph, CUstream stream);
  void join_capture(const Tensors& tensors, CUstream stream);

  const LoweredCall& call_;
  const Guards& guards_;
  Schedule schedule_;
  Binder binder_;
  std::vector<std::unique_ptr<CallGraph>> graphs_;  ///< one for each placement of the ports, oldest first
  GpuEvent done_;                                   ///< recorded after all work so far
  const CallGraph* last_launched_ = nullptr;        ///< null if other work came last
  std::optional<cuuint64_t> last_capture_;  ///< if set, the caller may have launched a call at any time
  CUgraph last_captured_graph_ = nullptr;
  std::vector<CUgraphNode> last_captured_nodes_;  ///< which end the last call in that capture
  bool staging_is_read_ = false;                  ///< by a call that may not have finished
  bool capture_events_ = true;
};

}  // namespace leapp
