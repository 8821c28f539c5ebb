#pragma once

#include <memory>
#include <span>
#include <vector>

#include "runtime/call_nodes.h"
#include "runtime/streamer.h"

namespace leapp {

/// A call as executable graphs: one that ends with each cut, and one for the rest. A long call is streamed
/// instead; see long_calls.h. Its context must be current whenever it is used or destroyed.
class CallGraph {
 public:
  /// There is an address for each of the call's ports. `call` must outlive this.
  CallGraph(const LoweredCall& call, const Schedule& schedule, Placement placement,
            std::span<const CUdeviceptr> addresses);

  const Placement& placement() const { return placement_; }

  /// Updates the nodes whose pointers differ; launches already made keep theirs. If the driver refuses, the
  /// result is false and the graph is of no more use.
  bool rebind(std::span<const CUdeviceptr> addresses);

  /// Call this before each launch. CUDA requires one upload of a graph whose kernels update its nodes.
  void upload(CUstream stream);

  size_t cut_count() const { return cuts_.size(); }
  std::span<const CallStep> guards(size_t cut) const;
  bool is_streamed() const { return streamer_ != nullptr; }

  /// Launches the steps that end with this cut, or for `cut_count()` the rest.
  void launch(size_t cut, CUstream stream);

 private:
  struct Segment {
    size_t begin = 0;
    size_t end = 0;
    Graph graph;                 ///< kept because updates name its nodes
    ExecutableGraph executable;  ///< null if the steps are the streamer's
  };

  void add_segments(const LoweredCall& call, size_t begin, size_t end, const Schedule& schedule);
  void add_graph(size_t begin, size_t end, const Schedule& schedule);

  Placement placement_;
  bool needs_upload_;
  CallNodes nodes_;
  std::unique_ptr<Streamer> streamer_;  ///< only for a long call
  std::vector<Cut> cuts_;
  std::vector<Segment> segments_;
  std::vector<size_t> first_segments_{
      0};  ///< of each cut's steps and of the rest, and then the number of segments
};

}  // namespace leapp
