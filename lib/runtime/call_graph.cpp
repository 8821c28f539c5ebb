#include "runtime/call_graph.h"

#include <algorithm>
#include <array>
#include <utility>

namespace leapp {

std::optional<Endpoint> locate(const void* pointer) {
  unsigned int type = 0;
  Endpoint endpoint{.address = address_of(pointer)};
  std::array attributes{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_BUFFER_ID};
  std::array<void*, 2> values{&type, &endpoint.allocation};
  // Unlike the query for one attribute, this one succeeds for memory that the driver does not know.
  check(
      driver().cuPointerGetAttributes(attributes.size(), attributes.data(), values.data(), endpoint.address),
      "find out where a tensor is");
  if (type == 0) return std::nullopt;
  endpoint.on_host = type == CU_MEMORYTYPE_HOST;
  return endpoint;
}

CallGraph::CallGraph(const LoweredCall& call, std::span<const Endpoint> endpoints, const Program& program,
                     CUcontext context)
    : call_(call),
      context_(context),
      endpoints_(endpoints.begin(), endpoints.end()),
      nodes_(call.steps.size()) {
  size_t begin = 0;
  for (const Cut& cut : call.cuts) add_segment(std::exchange(begin, cut.end), cut.end, program);
  add_segment(begin, call.steps.size(), program);
}

void CallGraph::add_segment(size_t begin, size_t end, const Program& program) {
  Graph graph = make_graph();
  size_t next_binding =
      std::ranges::lower_bound(call_.bindings, begin, {}, &PortBinding::step) - call_.bindings.begin();
  std::vector<CUgraphNode> after;
  for (size_t step = begin; step < end; ++step) {
    after.clear();
    for (const size_t earlier : call_.steps[step].after) {
      if (earlier >= begin) after.push_back(nodes_[earlier]);  // earlier segments have finished
    }
    const auto add = [&](const GpuWork& work) {
      const CUresult result = add_node(work, graph.get(), after, context_, nodes_[step]);
      if (result != CUDA_SUCCESS) check_work(result, describe(program, call_.steps[step]));
    };
    if (next_binding < call_.bindings.size() && call_.bindings[next_binding].step == step) {
      add(bound_copy(call_.bindings[next_binding], endpoints_[next_binding]));
      ++next_binding;
    } else {
      add(call_.works[step]);
    }
  }
  CUgraphExec executable = nullptr;
  check_work(driver().cuGraphInstantiate(&executable, graph.get(), 0), "the model as a graph");
  segments_.push_back({std::move(graph), ExecutableGraph{executable}});
}

CUDA_MEMCPY3D CallGraph::bound_copy(const PortBinding& binding, const Endpoint& endpoint) const {
  CUDA_MEMCPY3D copy = std::get<CUDA_MEMCPY3D>(call_.works[binding.step]);
  if (!endpoint.on_host) {
    (binding.is_input ? copy.srcDevice : copy.dstDevice) = endpoint.address;
  } else if (binding.is_input) {
    copy.srcMemoryType = CU_MEMORYTYPE_HOST;
    copy.srcHost = reinterpret_cast<const void*>(endpoint.address);
  } else {
    copy.dstMemoryType = CU_MEMORYTYPE_HOST;
    copy.dstHost = reinterpret_cast<void*>(endpoint.address);
  }
  return copy;
}

bool CallGraph::suits(std::span<const Endpoint> endpoints) const {
  return std::ranges::equal(endpoints, endpoints_, {}, &Endpoint::on_host, &Endpoint::on_host);
}

bool CallGraph::rebind(std::span<const Endpoint> endpoints) {
  for (size_t index = 0; index < endpoints.size(); ++index) {
    if (endpoints[index] == endpoints_[index]) continue;
    const PortBinding& binding = call_.bindings[index];
    const CUDA_MEMCPY3D copy = bound_copy(binding, endpoints[index]);
    // Inputs are a call's first steps, and outputs follow every operation.
    const Segment& owner = binding.is_input ? segments_.front() : segments_.back();
    if (driver().cuGraphExecMemcpyNodeSetParams(owner.executable.get(), nodes_[binding.step], &copy,
                                                context_) != CUDA_SUCCESS) {
      return false;
    }
    endpoints_[index] = endpoints[index];
  }
  return true;
}

}  // namespace leapp
