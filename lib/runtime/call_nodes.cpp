#include "runtime/call_nodes.h"

#include <algorithm>

#include "program/actions.h"
#include "runtime/argument_nodes.h"
#include "runtime/block_schedule.h"
#include "runtime/merged_transfers.h"
#include "runtime/prefetch.h"

namespace leapp {
CallNodes::CallNodes(const LoweredCall& call, const Schedule& schedule, const Placement& placement)
    : call_(call), schedule_(schedule), uses_(call.ports.size()), addresses_(call.ports.size()) {
  std::set<PortId> in_place;
  std::map<PortId, size_t> positions;
  BoundBuffers bound;
  for (size_t index = 0; index < call.ports.size(); ++index) {
    const PortId id = call.ports[index].id;
    positions[id] = index;
    if (!placement[index]) continue;
    in_place.insert(id);
    bound[call.port(id).buffer] = index;
  }
  const Block& block = call.model.region().call;
  steps_ = schedule_block(call, block, schedule, plan_call(call.program(), in_place));
  if (schedule.prefetch) add_prefetches(call.program(), call.model.context().device().cache_bytes, steps_);
  nodes_.resize(steps_.size());
  for (size_t step = 0; step < steps_.size(); ++step) {
    if (std::holds_alternative<PortStep>(steps_[step].task)) {
      adopt_copies(step, bound, positions);
    } else if (const auto* prefetch = std::get_if<PrefetchStep>(&steps_[step].task)) {
      own_[step] = {prefetch_launch(call, *prefetch)};
    } else {
      adopt_operation(step, bound);
    }
  }
  for (auto& [step, own] : own_) own.arguments = arguments_of(own.launch);
  changed_.reserve(own_.size());
}

void CallNodes::adopt_operation(size_t step, const BoundBuffers& bound) {
  if (!steps_[step].with.empty())
    own_[step] = {merged_launch(call_, call_.model.region().call, steps_[step])};
  const DriverLaunch& launch = own_.contains(step)
                                   ? own_.at(step).launch
                                   : call_.launch_of(*operation_of(call_.program(), steps_[step]));
  if (!launch.conditions.empty()) own_.try_emplace(step, OwnLaunch{launch});
  for (const Relocation& pointer : launch.port_pointers) {
    const auto port = bound.find(pointer.target.buffer);
    if (port == bound.end()) continue;
    OwnLaunch& own = own_.try_emplace(step, OwnLaunch{launch}).first->second;
    uses_[port->second].push_back({step, &own, pointer.at, pointer.target.offset_bytes});
  }
}

void CallNodes::adopt_copies(size_t step, const BoundBuffers& bound,
                             const std::map<PortId, size_t>& positions) {
  OwnLaunch& own = own_[step];
  std::vector<LinearCopies::Piece> pieces;
  for (const PortId id : std::get<PortStep>(steps_[step].task).ports) {
    const Port& port = call_.port(id);
    const auto callers = [&](size_t position, uint64_t word) {
      uses_[position].push_back({step, &own, word});
      return CUdeviceptr{0};
    };
    // What an output or a state is copied from may itself be a port in place.
    const auto source = [&](BufferId buffer) {
      const auto other = bound.find(buffer);
      return other == bound.end() ? call_.address(buffer)
                                  : callers(other->second, source_word(pieces.size()));
    };
    LinearCopies::Piece piece{.size_bytes = port.type.size_bytes()};
    piece.source = port.role == PortRole::kInput    ? callers(positions.at(id), source_word(pieces.size()))
                   : port.role == PortRole::kOutput ? source(port.buffer)
                                                    : source(port.next);
    piece.target = port.role == PortRole::kOutput ? callers(positions.at(id), target_word(pieces.size()))
                                                  : call_.address(port.buffer);
    pieces.push_back(piece);
  }
  own.launch = call_.model.lowering().linear_copies(pieces);
}

std::span<const size_t> CallNodes::bind(std::span<const CUdeviceptr> addresses) {
  for (const size_t step : changed_) own_.at(step).changed = false;
  changed_.clear();
  for (size_t port = 0; port < addresses.size(); ++port) {
    if (std::exchange(addresses_[port], addresses[port]) == addresses[port]) continue;
    for (const Use& use : uses_[port]) {
      store(use.own->launch.parameters, use.at, CUdeviceptr{addresses[port] + use.offset_bytes});
      if (!std::exchange(use.own->changed, true)) changed_.push_back(use.step);
    }
  }
  return changed_;
}

std::vector<CUgraphNode> CallNodes::add_to(CUgraph graph, size_t begin, size_t end,
                                           std::span<const CUgraphNode> after) {
  ConditionalNodes conditionals{call_, schedule_, graph};
  std::vector<CUgraphNode> last = add_range(conditionals, graph, begin, end, after);
  std::ranges::copy(conditionals.finish(), std::back_inserter(last));
  return last;
}

// A graph whose kernels update its nodes must be uploaded before its first launch, or the driver, which
// uploads a long graph while it runs, overwrites the updates. Callers do not upload. The driver has to upload
// the body of a conditional node whole before the node runs, though, so the call goes into one.
std::vector<CUgraphNode> CallNodes::add_to_callers(CUgraph graph, std::span<const CUgraphNode> after) {
  if (!call_.has_bindings) return add_to(graph, 0, steps_.size(), after);
  ConditionalNodes conditionals{call_, schedule_, graph};
  const ConditionalNodes::Conditional enclosure = conditionals.add_enclosure(after);
  add_range(conditionals, enclosure.bodies.front(), 0, steps_.size(), {});
  std::vector<CUgraphNode> last = conditionals.finish();
  last.push_back(enclosure.node);
  return last;
}

std::vector<CUgraphNode> CallNodes::add_range(ConditionalNodes& conditionals, CUgraph graph, size_t begin,
                                              size_t end, std::span<const CUgraphNode> after) {
  const auto add = [&](size_t position, std::span<const Dependency> edges) {
    const CallStep& step = steps_[position];
    const auto own = own_.find(position);
    if (own == own_.end())
      return nodes_[position] =
                 conditionals.add(*operation_of(call_.program(), step), step.urgent, graph, edges);
    conditionals.put_handles(own->second.launch);
    const CUresult result = add_node(own->second.launch, graph, edges,
                                     {step.urgent, schedule_.most_shared_memory}, nodes_[position]);
    if (result != CUDA_SUCCESS) check_launched(result, describe(call_.program(), step));
    return nodes_[position];
  };
  std::vector<CUgraphNode> last = add_steps(std::span{steps_}.first(end), begin, after, add);
  add_argument_nodes(call_, call_.model.region().call, std::span{steps_}.first(end), begin,
                     std::span{nodes_}.subspan(begin), graph, after);
  return last;
}

CallNodes::StepLaunch CallNodes::launch_of(size_t step) const {
  if (const auto own = own_.find(step); own != own_.end()) return {&own->second.launch, true};
  return {&call_.launch_of(*operation_of(call_.program(), steps_[step]))};
}

CUresult CallNodes::update(size_t step, CUgraphExec executable) {
  OwnLaunch& own = own_.at(step);
  return update_node(own.launch, own.arguments.data(), executable, nodes_[step]);
}

}  // namespace leapp
