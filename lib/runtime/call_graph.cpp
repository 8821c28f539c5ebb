#include "runtime/call_graph.h"

#include <algorithm>
#include <utility>

namespace leapp {

CallGraph::CallGraph(const LoweredCall& call, const Schedule& schedule, Placement placement,
                     std::span<const CUdeviceptr> addresses)
    : placement_(std::move(placement)),
      needs_upload_(call.has_bindings),
      nodes_(call, schedule, placement_),
      cuts_(find_cuts(call.program(), nodes_.steps())) {
  nodes_.bind(addresses);
  for (const Cut& cut : cuts_) add_segment(cut.end, schedule);
  add_segment(nodes_.steps().size(), schedule);
}

void CallGraph::add_segment(size_t end, const Schedule& schedule) {
  Graph graph = make_graph();
  nodes_.add_to(graph.get(), segments_.empty() ? 0 : segments_.back().end, end, {});
  CUgraphExec executable = nullptr;
  const unsigned int flags = schedule.priorities ? CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY : 0;
  check_launched(driver().cuGraphInstantiate(&executable, graph.get(), flags), "the model as a graph");
  segments_.push_back({end, std::move(graph), ExecutableGraph{executable}});
}

void CallGraph::upload(CUstream stream) {
  if (!needs_upload_) return;
  for (const Segment& each : segments_)
    check(driver().cuGraphUpload(each.executable.get(), stream), "upload the model's graph");
  needs_upload_ = false;
}

std::span<const CallStep> CallGraph::guards(size_t cut) const {
  return nodes_.steps().subspan(cuts_[cut].begin, cuts_[cut].end - cuts_[cut].begin);
}

bool CallGraph::rebind(std::span<const CUdeviceptr> addresses) {
  return std::ranges::all_of(nodes_.bind(addresses), [&](size_t step) {
    const Segment& owner = *std::ranges::upper_bound(segments_, step, {}, &Segment::end);
    return nodes_.update(step, owner.executable.get()) == CUDA_SUCCESS;
  });
}

}  // namespace leapp
