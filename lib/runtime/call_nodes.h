#pragma once

#include <map>
#include <span>
#include <vector>

#include "runtime/binder.h"
#include "runtime/conditional_nodes.h"

namespace leapp {

/// A call's steps under one schedule and one placement of its ports, ready to become the nodes of a graph.
class CallNodes {
 public:
  /// `call` must outlive this.
  CallNodes(const LoweredCall& call, const Schedule& schedule, const Placement& placement);

  std::span<const CallStep> steps() const { return steps_; }

  /// Points the launches at the caller's memory, and gives the steps whose launches that changed.
  std::span<const size_t> bind(std::span<const CUdeviceptr> addresses);

  /// Adds the steps from `begin` to `end` behind `after`, and gives the nodes that none of them follows.
  std::vector<CUgraphNode> add_to(CUgraph graph, size_t begin, size_t end,
                                  std::span<const CUgraphNode> after);

  /// Adds every step to a graph that the caller will instantiate and launch, and gives the same.
  std::vector<CUgraphNode> add_to_callers(CUgraph graph, std::span<const CUgraphNode> after);

  struct StepLaunch {
    const DriverLaunch* launch = nullptr;
    bool varies = false;  ///< `bind` may change it
  };

  StepLaunch launch_of(size_t step) const;
  CUgraphNode node_of(size_t added_step) const { return nodes_[added_step]; }

  /// Gives an added step's launch to an executable of that graph.
  CUresult update(size_t step, CUgraphExec executable);

 private:
  /// A launch that has pointers into the caller's memory, or the handles of conditions.
  struct OwnLaunch {
    DriverLaunch launch;
    std::vector<void*> arguments;
    bool changed = false;
  };

  /// A word that points into a port.
  struct Use {
    size_t step = 0;
    OwnLaunch* own = nullptr;
    uint64_t at = 0;
    int64_t offset_bytes = 0;
  };

  using BoundBuffers = std::map<BufferId, size_t>;  ///< to a position among the ports

  std::vector<CUgraphNode> add_range(ConditionalNodes& conditionals, CUgraph graph, size_t begin, size_t end,
                                     std::span<const CUgraphNode> after);
  void adopt_operation(size_t step, const BoundBuffers& bound);
  void adopt_copies(size_t step, const BoundBuffers& bound, const std::map<PortId, size_t>& positions);

  const LoweredCall& call_;
  Schedule schedule_;
  std::vector<CallStep> steps_;
  std::vector<CUgraphNode> nodes_;
  std::map<size_t, OwnLaunch> own_;     ///< by step
  std::vector<std::vector<Use>> uses_;  ///< by port
  std::vector<CUdeviceptr> addresses_;  ///< by port
  std::vector<size_t> changed_;
};

}  // namespace leapp
