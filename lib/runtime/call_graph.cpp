#include "runtime/call_graph.h"

#include <algorithm>
#include <array>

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
      graph_(make_graph()),
      nodes_(call.steps.size()) {
  size_t next_binding = 0;
  std::vector<CUgraphNode> after;
  for (size_t step = 0; step < call.steps.size(); ++step) {
    after.clear();
    for (const size_t earlier : call.steps[step].after) after.push_back(nodes_[earlier]);
    const auto add = [&](const GpuWork& work) {
      const CUresult result = add_node(work, graph_.get(), after, context, nodes_[step]);
      if (result != CUDA_SUCCESS) check_work(result, describe(program, call.steps[step]));
    };
    if (next_binding < call.bindings.size() && call.bindings[next_binding].step == step) {
      add(bound_copy(call.bindings[next_binding], endpoints[next_binding]));
      ++next_binding;
    } else {
      add(call.works[step]);
    }
  }
  CUgraphExec executable = nullptr;
  check_work(driver().cuGraphInstantiate(&executable, graph_.get(), 0), "the model as a graph");
  executable_.reset(executable);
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
    if (driver().cuGraphExecMemcpyNodeSetParams(get(), nodes_[binding.step], &copy, context_) !=
        CUDA_SUCCESS) {
      return false;
    }
    endpoints_[index] = endpoints[index];
  }
  return true;
}

}  // namespace leapp
