#include "runtime/call_graph.h"

#include <algorithm>
#include <utility>

#include "runtime/long_calls.h"

namespace leapp {

CallGraph::CallGraph(const LoweredCall& call, const Schedule& schedule, Placement placement,
                     std::span<const CUdeviceptr> addresses)
    : placement_(std::move(placement)),
      needs_upload_(call.has_bindings),
      nodes_(call, is_long_call(call) ? for_one_stream(schedule) : schedule, placement_),
      cuts_(find_cuts(call.program(), nodes_.steps())) {
  nodes_.bind(addresses);
  if (is_long_call(call)) streamer_ = std::make_unique<Streamer>(call, nodes_);
  size_t begin = 0;
  for (const Cut& cut : cuts_) add_segments(call, std::exchange(begin, cut.end), cut.end, schedule);
  add_segments(call, begin, nodes_.steps().size(), schedule);
}

void CallGraph::add_segments(const LoweredCall& call, size_t begin, size_t end, const Schedule& schedule) {
  if (is_streamed()) {
    for (const StepRun& run : divide_long_call(call, nodes_.steps().first(end), begin)) {
      if (run.needs_graph) {
        add_graph(run.begin, run.end, schedule);
      } else {
        streamer_->add(run.begin, run.end);
        segments_.push_back({run.begin, run.end});
      }
    }
  } else {
    add_graph(begin, end, schedule);
  }
  first_segments_.push_back(segments_.size());
}

void CallGraph::add_graph(size_t begin, size_t end, const Schedule& schedule) {
  Graph graph = make_graph();
  nodes_.add_to(graph.get(), begin, end, {});
  const unsigned int flags = schedule.priorities ? CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY : 0;
  ExecutableGraph executable = instantiate(graph.get(), flags);
  segments_.push_back({begin, end, std::move(graph), std::move(executable)});
}

void CallGraph::launch(size_t cut, CUstream stream) {
  for (size_t index = first_segments_[cut]; index < first_segments_[cut + 1]; ++index) {
    const Segment& segment = segments_[index];
    if (segment.executable) {
      check(driver().cuGraphLaunch(segment.executable.get(), stream), "run the model");
    } else {
      streamer_->launch(segment.begin, segment.end, stream);
    }
  }
}

void CallGraph::upload(CUstream stream) {
  if (!needs_upload_) return;
  for (const Segment& each : segments_) {
    if (each.executable)
      check(driver().cuGraphUpload(each.executable.get(), stream), "upload the model's graph");
  }
  needs_upload_ = false;
}

std::span<const CallStep> CallGraph::guards(size_t cut) const {
  return nodes_.steps().subspan(cuts_[cut].begin, cuts_[cut].end - cuts_[cut].begin);
}

bool CallGraph::rebind(std::span<const CUdeviceptr> addresses) {
  return std::ranges::all_of(nodes_.bind(addresses), [&](size_t step) {
    const Segment& owner = *std::ranges::upper_bound(segments_, step, {}, &Segment::end);
    return !owner.executable || nodes_.update(step, owner.executable.get()) == CUDA_SUCCESS;
  });
}

}  // namespace leapp
