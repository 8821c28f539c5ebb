#pragma once

#include <memory>
#include <span>
#include <vector>

#include "runtime/call_graph.h"
#include "runtime/guards.h"

namespace leapp {

/// Launches a call's graph on the caller's pointers, and keeps all of a session's work in order across
/// streams. Its context must be current whenever it is used or destroyed.
class Launcher {
 public:
  /// `call`, `guards` and `program` must outlive this.
  Launcher(const LoweredCall& call, const Guards& guards, const Program& program, CUcontext context);

  /// Gives the graph for these pointers, none of which is null where a binding needs it.
  CallGraph& prepare(std::span<const void* const> inputs, std::span<void* const> outputs);

  void launch(std::span<const void* const> inputs, std::span<void* const> outputs, CUstream stream);

  /// Other work on the session's buffers goes between these two.
  void begin_work(CUstream stream);
  void end_work(CUstream stream);

  void wait();

 private:
  /// Pinned memory that stands in for a binding's pageable memory.
  struct Staging {
    PinnedMemory memory;
    bool in_use = false;  ///< by the call being launched
  };

  void locate_ports(std::span<const void* const> inputs, std::span<void* const> outputs);
  void pass_guards(const CallGraph& graph, CUstream stream);
  bool stages(bool inputs) const;

  const LoweredCall& call_;
  const Guards& guards_;
  const Program& program_;
  CUcontext context_;
  std::vector<Staging> staging_;
  std::vector<Endpoint> endpoints_;
  std::vector<std::unique_ptr<CallGraph>> graphs_;  ///< one for each placement of the ports, oldest first
  GpuEvent done_;                                   ///< recorded after all work so far
  const CallGraph* last_launched_ = nullptr;        ///< null if other work came last
  bool staging_is_read_ = false;                    ///< by a call that may not have finished
};

}  // namespace leapp
