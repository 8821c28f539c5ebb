#pragma once

#include <optional>
#include <span>
#include <vector>

#include "cuda/handles.h"
#include "runtime/call_plan.h"
#include "runtime/work.h"

namespace leapp {

/// Memory that a graph can copy to or from.
struct Endpoint {
  CUdeviceptr address = 0;
  bool on_host = false;

  /// Tells a new allocation at an old address from the one that the driver knows a node by.
  unsigned long long allocation = 0;

  bool operator==(const Endpoint&) const = default;
};

/// Where `pointer` lies; nothing for pageable memory.
std::optional<Endpoint> locate(const void* pointer);

/// A step that copies an input or an output. Its work is a linear copy, whose far end is set for each call.
struct PortBinding {
  size_t step = 0;
  bool is_input = false;
  size_t slot = 0;  ///< the port's position among the session's inputs or outputs
  uint64_t size_bytes = 0;
};

/// A call, ready for the driver.
struct LoweredCall {
  std::vector<CallStep> steps;
  std::vector<GpuWork> works;         ///< one for each step
  std::vector<PortBinding> bindings;  ///< in the order of their steps
  std::vector<Cut> cuts;
};

/// A call as executable graphs: a segment that ends with each cut, and one for the rest. Its context must be
/// current whenever it is used or destroyed.
class CallGraph {
 public:
  /// There is an endpoint for each binding. `call` must outlive this.
  CallGraph(const LoweredCall& call, std::span<const Endpoint> endpoints, const Program& program,
            CUcontext context);

  /// Whether each endpoint is on the side that this graph was built for. A node cannot change sides.
  bool suits(std::span<const Endpoint> endpoints) const;

  /// Updates the nodes whose endpoints differ; launches already made keep theirs. False if the driver
  /// refuses, as it may for memory of another pool or GPU.
  bool rebind(std::span<const Endpoint> endpoints);

  CUgraphExec segment(size_t index) const { return segments_[index].executable.get(); }

 private:
  struct Segment {
    Graph graph;  ///< kept because updates name its nodes
    ExecutableGraph executable;
  };

  void add_segment(size_t begin, size_t end, const Program& program);
  CUDA_MEMCPY3D bound_copy(const PortBinding& binding, const Endpoint& endpoint) const;

  const LoweredCall& call_;
  CUcontext context_;
  std::vector<Endpoint> endpoints_;
  std::vector<CUgraphNode> nodes_;
  std::vector<Segment> segments_;
};

}  // namespace leapp
