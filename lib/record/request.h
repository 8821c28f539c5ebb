#pragma once

#include <variant>

#include "journal/events.h"
#include "record/modules.h"

namespace leapp::record {

/// A kernel launch. `parameters` holds the arguments at the offsets where the kernel expects them.
struct LaunchRequest {
  std::shared_ptr<LiveKernel> kernel;
  LaunchShape shape;
  Bytes parameters;
};

/// A copy between two addresses, either of which may be in host memory.
struct CopyRequest {
  uint64_t source = 0;
  uint64_t target = 0;
  Pattern pattern;
};

/// A memset of the memory at `target`.
struct FillRequest {
  uint64_t target = 0;
  Fill fill;
};

/// A conditional node. Each of its bodies follows, behind a BodyRequest.
struct DecisionRequest {
  journal::DecisionWork decision;
};

/// Starts a body of the innermost open conditional node. Without a side, it closes that node.
struct BodyRequest {
  std::optional<uint32_t> side;
};

/// Work that replay cannot reproduce. `what` is a phrase that completes "the region uses ...".
struct UnmodelledRequest {
  std::string what;
};

/// One piece of work that the program asked for, in a form that does not depend on which of the driver's many
/// functions it used.
using Request =
    std::variant<LaunchRequest, CopyRequest, FillRequest, DecisionRequest, BodyRequest, UnmodelledRequest>;

/// Memory that one of a graph's own allocation nodes provides.
struct GraphMemory {
  uint64_t address = 0;
  uint64_t size_bytes = 0;
  bool outlives_launch = true;  ///< no node of the graph frees it
};

/// Everything that one driver call submits to a stream, in order.
struct Batch {
  CUstream stream = nullptr;
  std::vector<Request> requests;
  bool synchronous = false;  ///< the host may rely on the work having finished when the driver call returns
  std::vector<GraphMemory> graph_memory;  ///< only for a graph launch
  bool from_graph = false;
};

/// Whether the driver call is a kernel launch, a copy or a memset that `decode` understands. Graph launches
/// are not included. Only the function's id and name are read, not the parameters.
bool submits_work(const ApiCall& call);

/// Decodes a driver call for which `submits_work` is true. Call this on entry. A form of the driver call that
/// is not understood gives an UnmodelledRequest.
Batch decode(const ApiCall& call, Modules& modules);

/// These three build single requests, for driver calls and graph nodes alike. `arguments` and `extra` are
/// cuLaunchKernel's `kernelParams` and `extra`.
Request launch_request(Modules& modules, CUfunction handle, LaunchShape shape,
                       std::span<const CUlaunchAttribute> attributes, void** arguments, void** extra);
Request copy_request(const CUDA_MEMCPY3D& copy);
Request fill_request(uint64_t target, uint32_t value, uint32_t element_bytes, uint64_t columns,
                     uint64_t rows = 1, uint64_t pitch_bytes = 0);

}  // namespace leapp::record
