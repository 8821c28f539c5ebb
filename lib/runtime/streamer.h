#pragma once

#include <optional>
#include <vector>

#include "runtime/call_nodes.h"
#include "runtime/repeat_finder.h"

namespace leapp {

/// Launches the steps of a long call that need no graph; see long_calls.h.
///
/// Updating a node takes the host far less time than a launch on a stream. So stretches that run the same
/// kernels in the same order share one small graph, which is given each stretch's arguments in turn.
class Streamer {
 public:
  /// The steps must be one chain. Both arguments must outlive this.
  Streamer(const LoweredCall& call, CallNodes& nodes);

  /// Prepares a range of steps for `launch`. The ranges must come in order.
  void add(size_t begin, size_t end);

  void launch(size_t begin, size_t end, CUstream stream);

 private:
  struct SharedGraph {
    size_t begin = 0;  ///< the first of the steps that it was built from
    Graph graph;
    ExecutableGraph executable;
    std::optional<size_t> holds;  ///< the first of the steps whose arguments the executable has
  };

  bool load(const Stretch& stretch, SharedGraph& shared) const;
  void issue(const Stretch& stretch, CUstream stream) const;

  const LoweredCall& call_;
  CallNodes& nodes_;
  std::vector<CallNodes::StepLaunch> launches_;  ///< by step
  RepeatFinder finder_;
  std::vector<Stretch> stretches_;
  std::vector<SharedGraph> graphs_;  ///< by pattern
};

}  // namespace leapp
