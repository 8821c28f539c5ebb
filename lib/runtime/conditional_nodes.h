#pragma once

// Loops and branches run as conditional nodes, so the host never waits for them. A conditional node follows a
// handle, which only a kernel can set. If the traced program's own kernels set it, they are given the model's
// handle. Otherwise a kernel of the runtime reads the flag and sets the handle: before the node, and at the
// end of a loop's body.

#include <functional>
#include <map>
#include <set>
#include <span>
#include <vector>

#include "runtime/lowered_call.h"
#include "runtime/schedule.h"

namespace leapp {

/// Adds the node for the step at a position, behind the given edges, and returns it.
using AddStep = std::function<CUgraphNode(size_t position, std::span<const Dependency> edges)>;

/// Adds the steps from `begin` on, and returns the nodes that none of them follows. A step that follows none
/// of the others goes behind `after`. The steps before `begin` are taken to have finished.
std::vector<CUgraphNode> add_steps(std::span<const CallStep> steps, size_t begin,
                                   std::span<const CUgraphNode> after, const AddStep& add);

/// Throws Error with ExitCode::kNoGpu if the region needs a kind of node that the GPU's driver lacks.
void require_conditional_nodes(const Region& region, const Device& device);

/// Adds operations to one graph and to the bodies in it, and keeps that graph's conditional handles.
class ConditionalNodes {
 public:
  struct Conditional {
    CUgraphNode node = nullptr;
    std::vector<CUgraph> bodies;
  };

  /// `call` must outlive this.
  ConditionalNodes(const LoweredCall& call, const Schedule& schedule, CUgraph root)
      : call_(call), schedule_(schedule), root_(root) {}

  /// Adds an operation on the session's own buffers, with all that is nested in it. Returns its last node.
  CUgraphNode add(const Operation& operation, bool urgent, CUgraph graph, std::span<const Dependency> after);

  /// Adds a node to the root whose one body always runs.
  Conditional add_enclosure(std::span<const CUgraphNode> after);

  /// Writes the handles of its conditions into the launch's parameters.
  void put_handles(DriverLaunch& launch);

  /// A graph cannot be instantiated with a handle that steers no node, as one does when pruning has removed
  /// its branch. This gives each such handle an empty branch, and returns those nodes.
  std::vector<CUgraphNode> finish();

  /// Adds a launch that sets conditions, with nodes that load those from their buffers before it and store
  /// them there afterwards. That is how a call that runs one operation at a time carries them between its
  /// graphs.
  void add_through_memory(DriverLaunch launch);

 private:
  CUgraphConditionalHandle new_handle(unsigned int initial = 0);
  CUgraphConditionalHandle handle_of(BufferId condition);
  Conditional add_conditional(CUgraphConditionalHandle handle, CUgraphConditionalNodeType type,
                              size_t body_count, CUgraph graph, std::span<const CUgraphNode> after);
  CUgraphNode add_own(const DriverLaunch& launch, CUgraph graph, std::span<const CUgraphNode> after) const;

  /// Returns the handle that the flag steers. If the flag is in memory, it completes `test` with the handle
  /// and the flag, adds the node that runs that test, and makes that node the only one in `after`.
  CUgraphConditionalHandle add_test(const Flag& flag, ConditionUpdate& test, CUgraph graph,
                                    std::vector<CUgraphNode>& after);

  CUgraphNode add_while(const While& loop, CUgraph graph, std::vector<CUgraphNode> after);
  CUgraphNode add_branch(const Branch& branch, CUgraph graph, std::vector<CUgraphNode> after);
  CUgraphNode add_two_ifs(const Branch& branch, CUgraphConditionalHandle handle, CUgraph graph,
                          std::span<const CUgraphNode> after);
  std::vector<CUgraphNode> add_block(const Block& block, CUgraph body);

  const LoweredCall& call_;
  Schedule schedule_;
  CUgraph root_;
  std::map<BufferId, CUgraphConditionalHandle> handles_;
  std::set<CUgraphConditionalHandle> without_node_;
};

}  // namespace leapp
